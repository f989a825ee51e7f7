/* The two threads between the rings and the archive. One only copies, so that no sample is lost while the other waits
 * for a file or a report. */
#pragma once

#include "sample/sampling.h"
#include "store/archive.h"

typedef struct Collector Collector;

typedef struct CollectorCost {
    int64_t cpu_ns;
    uint64_t records;
} CollectorCost;

Collector *collector_new(Archive *archive);
Collector *collector_free(Collector *collector);

/* Starts the threads, unless they run. */
int collector_start(Collector *collector);

/* A RingsHandler. */
void collector_take_rings(void *collector, RingList *rings, bool gap);

/* A module has come, perhaps to where another was. */
void collector_forget_kernel(Collector *collector);

/* Returns once all that the rings hold now is in the archive, or after a few seconds. */
void collector_catch_up(Collector *collector);

CollectorCost collector_cost(Collector *collector);
