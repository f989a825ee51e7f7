/* Rings are in order each, but not among themselves. Records are copied into batches, and merged by time from there. */
#pragma once

#include "common/buffer.h"
#include "common/vector.h"
#include "sample/record.h"

typedef struct Entry {
    uint64_t time;
    uint64_t position; /* in a recording */
    const Stream *stream;
    Record record; /* and its body */
} Entry;

/* Zeroed, it is empty. */
typedef struct Batch {
    Buffer entries;
    VECTOR(size_t) runs; /* where the time falls back */
    uint64_t last_time, latest_time;
    VECTOR(Stream *) held;
} Batch;

typedef struct Run {
    const Entry *next, *end;
    uint64_t age; /* settles ties */
} Run;

typedef struct Sorter {
    Batch batches[2];
    VECTOR(Run) heap;
    uint64_t limit, run_count;
} Sorter;

/* Aligned room for a record, or NULL. It is part of the batch only once it is committed. */
static inline Record *batch_reserve(Batch *batch, size_t size) {
    Entry *entry = (Entry *)(void *)buffer_reserve(&batch->entries, sizeof(Entry) + size);
    return entry ? &entry->record : NULL;
}

void batch_commit(Batch *batch, const Stream *stream, uint64_t position);

/* Keeps a stream for as long as the batch has its records. */
bool batch_hold(Batch *batch, Stream *stream);
void batch_clear(Batch *batch);

/* Takes a batch, once sorter_next() has given NULL, and leaves an empty one. Its records up to `complete_until` come
 * out now, and the others after the next batch. */
int sorter_add(Sorter *sorter, Batch *batch, uint64_t complete_until);

/* An entry lasts until the next sorter_add(). */
const Entry *sorter_next(Sorter *sorter);
void sorter_clear(Sorter *sorter);
