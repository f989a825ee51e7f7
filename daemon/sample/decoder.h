/* The one decoder: from records in order of time, live or recorded, to the rows of a slice. */
#pragma once

#include "sample/slice.h"
#include "sample/sorter.h"
#include "sample/tasks.h"

typedef struct Decoder Decoder;

/* Asks the running system for what no record tells. Each call may wait for a few seconds. */
typedef struct Inspector {
    void (*describe_task)(Decoder *decoder, Process *process, Thread *thread);
    void (*describe_kernel)(Decoder *decoder);
    void (*open_mapping)(Decoder *decoder, const Process *process, int32_t tid, Mapping *mapping);
} Inspector;

typedef struct StreamId {
    uint64_t id;
    Stream *stream;
} StreamId;

/* What the one report that a recording is read for has no use for. Each multiplies the rows. */
typedef struct Omissions {
    bool times, tasks, cpus;
    unsigned ledgers; /* a bit for each */
} Omissions;

struct Decoder {
    Pool *pool;
    Slice *slice;
    Tasks tasks;
    Track *unsettled;
    uint64_t slice_number; /* grows when the slice is replaced */
    struct KnownStack *known_stacks;
    struct KnownBranch *known_branches;
    uint64_t *contended_lines;
    uint64_t records;

    /* Live. */
    const Inspector *inspector;
    int64_t now_ns; /* on CLOCK_BOOTTIME */
    bool wants_data_maps;
    int64_t kernel_due_ns, kernel_period_ns;

    /* Recorded. */
    Omissions omits;
    Dict *stream_ids;
    Dict readings, cgroup_ids;
};

void decoder_init(Decoder *decoder, Pool *pool, Slice *slice);
void decoder_clear(Decoder *decoder);

/* -EBADMSG if the record is malformed, which costs that record alone. */
int decoder_take(Decoder *decoder, const Entry *entry);

/* Brings the tallies of the slice and of the tracks up to date. */
void decoder_settle(Decoder *decoder);

static inline bool decoder_keeps(const Decoder *decoder, Ledger ledger) {
    return !(decoder->omits.ledgers & BIT(ledger));
}

/* The track's tally, to add to. */
Tally *decoder_tally(Decoder *decoder, Track *track);
