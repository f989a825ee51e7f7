/* What the BPF program of a probe is told, and the memory that it shares with the daemon. */
#pragma once

#include "expr/filter_layout.h"

#define PROBE_CGROUP_MAX 384
#define PROBE_VALUE_BYTES 32

/* A histogram's buckets end at -1, 0, 1, 2, 4 and so on to 2^32. The last has no end. */
enum {
    BUCKET_NEGATIVE,
    BUCKET_ZERO,
    BUCKET_ONE,
    BUCKET_COUNT = BUCKET_ONE + 34,
};

typedef enum Breakdown {
    BREAKDOWN_NONE,
    BREAKDOWN_HISTOGRAM,
    BREAKDOWN_VALUES,
} Breakdown;

typedef struct ProbeShape {
    __u64 every;
    __u64 tracepoint_id;
    __u32 is_system_call;
    __u32 has_gates; /* events that write each hit which passes the kernel's filter to a ring */
    __u32 breakdown;
    __u32 bin_count; /* the buckets; or "other" and then the values */
    FieldAccess field;
    char tracepoint[128]; /* without its subsystem */

    __u32 task, is_thread;
    __u32 cgroup_length, pid_namespace; /* 0 for none, and for the first */
    char cgroup[PROBE_CGROUP_MAX];
    __u64 born_before_ns; /* a later task with that id is another */

    __u32 cpu_count, page_bytes;
    FilterTable filter; /* for a system call */
} ProbeShape;

typedef struct ProbeCommon {
    __u64 is_armed;
    __u64 stack_every; /* of the kept hits; 0 for none */
    __u64 apart[6];    /* from what all CPUs write */
    __u64 matches;     /* counted for Every= alone */
    __u64 value_count;
} ProbeCommon;

/* The words that each CPU has, before a word for each bin. The sum has two halves, so that neither overflows. */
enum {
    WORD_HITS,
    WORD_KEPT,
    WORD_SUM_LOW,
    WORD_SUM_HIGH,
    PROBE_WORD_COUNT,
};

/* Whole cache lines, so that CPUs share none. */
#define PROBE_CPU_WORDS(bin_count) ((PROBE_WORD_COUNT + (bin_count) + 7ULL) / 8 * 8)

typedef union ProbeValue {
    __u64 number;
    char text[PROBE_VALUE_BYTES];
} ProbeValue;

/* What the opener gives, in this order. */
enum {
    PROBE_COMMON,
    PROBE_WORDS,   /* __u64[cpu][word] */
    PROBE_VALUES,  /* ProbeValue[bin] */
    PROBE_GATES,   /* descriptors, by CPU */
    PROBE_OUTPUTS, /* the same, of the sampler that takes the stacks */
    PROBE_LINK,
    PROBE_FD_COUNT,
};
