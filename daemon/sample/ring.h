/* The buffer that the kernel writes one CPU's records to. */
#pragma once

#include "sample/sorter.h"

typedef struct Ring {
    Stream *stream;
    struct perf_event_mmap_page *page;
    size_t size;
    int cpu;
    VECTOR(int) fds; /* of the events that write to it */
    VECTOR(int) leader_fds;
    uint64_t lost_told, lost_passed_on;
} Ring;

/* Moves what the ring holds to the batch. */
void ring_drain(Ring *ring, Batch *batch);

/* Drops what it holds. */
void ring_skip(Ring *ring);
