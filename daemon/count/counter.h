/* One kernel group on one CPU or thread, and the arithmetic from its reads to the totals. */
#pragma once

#include "count/totals.h"

typedef enum Health {
    HEALTH_GOOD,
    HEALTH_STARVED, /* has been without hardware counters for a second */
    HEALTH_DEAD,    /* its CPU went offline or its task lost it, which the kernel never undoes */
} Health;

typedef struct Member {
    int fd;
    uint8_t column;
    bool slow_to_close;
    uint64_t baseline;
} Member;

typedef struct Counter {
    Totals *totals;
    size_t row;
    int cpu;
    bool timer_only;
    EventSet placed; /* what belongs here */
    EventSet open;   /* what the kernel gave */
    _Atomic Health health;

    pthread_mutex_t lock;        /* guards what follows; held across one read */
    EventSet missing;            /* columns that lose the time for want of a descriptor */
    uint64_t enabled, running;   /* the kernel's times at the baselines */
    uint64_t last_enabled;       /* and at the last read, which is later if the group has not run since */
    int64_t read_at, running_at; /* when it was last read, and last not starving */
    int64_t active_at;           /* when its time_enabled last grew */
    bool interrupted;            /* the last read failed */
    bool retired;
    size_t member_count;
    Member members[]; /* the leader first */
} Counter;

Counter *counter_new(Totals *totals, size_t row, int cpu, EventSet placed);
Counter *counter_free(Counter *counter);

/* Takes the descriptor. */
void counter_add_member(Counter *counter, size_t column, int fd, bool slow_to_close);
void counter_set_missing(Counter *counter, EventSet missing);

/* Enables the group, and counts from here on. */
void counter_start(Counter *counter);

/* Adds what was counted since the last read to the totals. True if the health changed. Allocates nothing. */
bool counter_read(Counter *counter, int64_t now);

/* The kernel's time_enabled, without touching the totals. A value that never repeats if it cannot be read. */
uint64_t counter_probe(const Counter *counter);

/* Reads for the last time and closes. Later reads do nothing. */
void counter_retire(Counter *counter);
