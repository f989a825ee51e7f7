/* The samples of a span of time, added up.
 *
 * Each kind of result has a ledger. A row of one is a word that says who, where and what, then locations, which end its
 * key, and then sums. The first sum is the row's weight. */
#pragma once

#include "sample/pool.h"

typedef enum Ledger {
    LEDGER_STACKS,
    LEDGER_BRANCHES,
    LEDGER_LEVELS, /* this and the rest are about memory, and their detail is a MemoryAccess */
    LEDGER_WAITS,
    LEDGER_LINES,
    LEDGER_COUNT,
} Ledger;

typedef struct StackRow {
    uint64_t who; /* its detail is the stack of callers */
    Location leaf;
    uint64_t period, samples;
} StackRow;

/* What lies between a branch and the one before it. */
typedef enum RunKind {
    RUN_NONE, /* it is the oldest, or the filter leaves branches out */
    RUN_STRAIGHT,
    RUN_BACKWARDS,
    RUN_ACROSS_FILES,
    RUN_ACROSS_GAP,
    RUN_KIND_COUNT,
} RunKind;

typedef union BranchDetail {
    struct {
        uint32_t type : 5;
        uint32_t crossing : 2;
        uint32_t run : 3;
        uint32_t is_unjudged : 1; /* neither predicted nor mispredicted */
        uint32_t is_frame : 1;    /* an open call, in call-stack mode */
    };
    uint32_t word;
} BranchDetail;

/* A taken branch, and the straight run that ends in it. */
typedef struct BranchRow {
    uint64_t who;
    Location from, to, start;
    uint64_t count, mispredicted;
    uint64_t cycles, timed; /* of the run; how many had any */
} BranchRow;

typedef struct LevelRow {
    uint64_t who;
    uint64_t samples, latency;
} LevelRow;

typedef struct WaitRow {
    uint64_t who;
    Location code, data; /* the data has an offset only where a symbol may be */
    uint64_t samples, latency;
} WaitRow;

#define LINE_BYTES 64

typedef struct LineRow {
    uint64_t who;
    uint64_t line; /* a hash, the same for all who share it; no location */
    Location code, data;
    uint64_t samples, latency;
} LineRow;

#define WHO_DETAIL_BITS 26
#define WHO_CPU_BITS 14
#define WHO_ESTIMATED BIT(WHO_DETAIL_BITS + WHO_CPU_BITS) /* the row stands for others that were thinned out */
#define WHO_ACTOR_SHIFT (WHO_DETAIL_BITS + WHO_CPU_BITS + 1)
#define WHO_NO_CPU ((uint32_t)BIT(WHO_CPU_BITS) - 1)
#define ACTOR_LIMIT BIT(64 - WHO_ACTOR_SHIFT)
#define STACK_LIMIT (BIT(WHO_DETAIL_BITS) - 1)
#define ROW_WORDS_MAX 8

static inline uint64_t who_make(uint32_t actor, uint32_t cpu, uint32_t detail) {
    return (uint64_t)actor << WHO_ACTOR_SHIFT | (uint64_t)MIN(cpu, WHO_NO_CPU) << WHO_DETAIL_BITS | detail;
}

static inline uint32_t who_actor(uint64_t who) {
    return (uint32_t)(who >> WHO_ACTOR_SHIFT);
}

static inline uint32_t who_cpu(uint64_t who) {
    return (uint32_t)(who >> WHO_DETAIL_BITS) & WHO_NO_CPU;
}

static inline uint32_t who_detail(uint64_t who) {
    return (uint32_t)(who % BIT(WHO_DETAIL_BITS));
}

typedef struct TallyRow {
    Track *track; /* a reference */
    Tally tally;
} TallyRow;

typedef struct Slice {
    int64_t start_ns, end_ns;
    Dict tallies; /* exact, however the ledgers are thinned */
    Dict ledgers[LEDGER_COUNT];
    uint64_t dropped_hitm; /* no cache line has lost more */
} Slice;

Dict ledger_make(Ledger ledger);

static inline size_t ledger_first_location(Ledger ledger) {
    return ledger == LEDGER_LINES ? 2 : 1;
}

/* Adds the sums of `row` to the row with its key. */
int ledger_add(Dict *ledger, const uint64_t *row);

int tallies_add(Dict *tallies, Track *track, const Tally *tally);
void tallies_clear(Dict *tallies);

Slice slice_make(int64_t start_ns);
void slice_seal(Slice *slice);
void slice_clear(Slice *slice);
size_t slice_bytes(const Slice *slice);

/* Adds a later slice. Without memory, its rows are lost. */
void slice_merge(Slice *slice, const Slice *later);
