/* A queue of records in a ring of fixed size, bounded by age too. Only the pages that hold records are resident.
 *
 * A position counts the bytes ever written, so it stays valid, or visibly too old, as the ring turns. The caller locks.
 */
#pragma once

#include "store/frame.h"

typedef struct RecordHeader {
    size_t size; /* of what follows */
    int64_t uptime_ns;
    Span span;
} RecordHeader;

typedef struct History {
    uint8_t *ring;
    size_t capacity;
    int64_t max_age_ns;
    uint64_t oldest, newest, end; /* positions */
    uint64_t released;            /* the pages before this position are given back */
    size_t count;
    uint64_t evicted; /* records dropped for room before their time */
} History;

int history_init(History *history, size_t capacity, int64_t max_age_ns);
void history_clear(History *history);

/* Drops every record, and goes on from a later position. */
void history_restart(History *history, uint64_t position);

/* Drops old records as needed. A record larger than the ring is dropped itself. */
void history_append(History *history, const RecordHeader *header, const void *body);

void history_read(const History *history, uint64_t position, void *target, size_t size);
