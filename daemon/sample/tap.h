/* One event, open on each of its CPUs and threads, with a ring for each CPU. */
#pragma once

#include "count/attach.h"
#include "sample/ring.h"

typedef struct Tap {
    VECTOR(Ring) rings;
} Tap;

typedef struct TapPlace {
    int cpu;
    Stream *stream;      /* has the attr; borrowed */
    const Event *leader; /* one that must lead it, or NULL */
} TapPlace;

typedef struct TapOrder {
    VECTOR(TapPlace) places;
    const Target *target;
    TaskIdentity *identity;
    size_t ring_bytes; /* halved for as long as locked memory runs out */
    size_t descriptors_used;
    const Event *event; /* to tell why it failed; may be NULL */
    const Machine *machine;
} TapOrder;

/* Gives a descriptor or a negative errno. With a leader, a success sets `leader_fd` too. */
int tap_open_event(const OpenRequest *request, const Event *leader, int *leader_fd);

/* Fails for lack of memory alone. Otherwise it is open, or there is a problem. */
int tap_open(Tap *tap, const TapOrder *order, Problem *problem);
void tap_switch(const Tap *tap, bool on);
void tap_close(Tap *tap);
size_t tap_descriptors(const Tap *tap);
