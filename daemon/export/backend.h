/* What the exports draw on. They do no I/O themselves, so whatever needs some is a callback, for any thread. */
#pragma once

#include "count/catalog.h"
#include "store/archive.h"
#include "store/store.h"

/* The daemon's own cost. A negative figure is unknown. */
typedef struct Usage {
    int64_t cpu_ns;
    int64_t resident_bytes;
    int64_t descriptors;
} Usage;

typedef struct Analyst Analyst;

typedef struct Backend {
    Store *store;
    Archive *archive;
    Analyst *analyst;
    const Host *host;
    void *userdata;
    void (*read_counters)(void *userdata);
    void (*catch_up)(void *userdata); /* brings the archive up to now */
    void (*announce)(void *userdata); /* wakes those who wait for a report */
    Usage (*measure_usage)(void *userdata);
    int (*walk_events)(bool with_vendors, CatalogVisitor visit, void *visitor_data, int *tracepoints_error);
} Backend;
