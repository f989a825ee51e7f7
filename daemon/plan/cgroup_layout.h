/* The memory that the BPF program for cgroups shares with the daemon, which maps it and so needs no bpf() call. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define CGROUP_EVENT_LIMIT 16
#define CGROUP_DEPTH_LIMIT 16
#define CGROUP_NAME_BYTES 256
#define CGROUP_PATH_MAX 640 /* a name that begins in its last CGROUP_NAME_BYTES is left out */

/* A slot stands for one cgroup in which tasks run. The first two stand for none. */
enum {
    SLOT_OTHER,
    SLOT_IDLE,
    FIXED_SLOT_COUNT
};

/* The program takes a slot from each state to the next, and the daemon frees it. */
enum {
    SLOT_FREE,
    SLOT_TAKEN,
    SLOT_NAMED,
    SLOT_GONE,
};

typedef struct SlotState {
    __u64 state;
    __u64 cgroup_id; /* the daemon clears it to take the slot from a cgroup that matches nothing */
} SlotState;

/* The words of a reading, or of a slot's sums on one CPU. A word for each event follows. */
enum {
    WORD_ENABLED,
    WORD_RUNNING,
    TIME_WORD_COUNT
};

typedef struct CpuMeter {
    __u64 sequence;  /* odd while the program changes the rest */
    __u64 cgroup_id; /* of the running task; 0 for the idle one */
    __u64 slot;
    __u64 is_started; /* the daemon has set `last` */
    __u64 cursor, overflows;
    __u64 last[TIME_WORD_COUNT + CGROUP_EVENT_LIMIT];
} CpuMeter;

typedef struct MeterShape {
    __u32 cpu_count, event_count, slot_count;
    __u32 switch_events; /* a bit for each that counts context switches */
} MeterShape;

/* What the opener gives, in this order. All is detached and freed with the last of them. */
enum {
    METER_CPUS,   /* CpuMeter[cpu] */
    METER_STATES, /* SlotState[slot] */
    METER_PATHS,  /* char[slot][CGROUP_PATH_MAX] */
    METER_SUMS,   /* __u64[cpu][slot][word] */
    METER_EVENTS, /* descriptors, by cpu * event_count + event */
    METER_FIRST_LINK,
    METER_FD_COUNT = METER_FIRST_LINK + 5,
};
