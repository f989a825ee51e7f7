/* One event of one sampler, or of a recording. Weights of different tracks are never added up. */
#pragma once

#include <stdatomic.h>

#include "common/thread.h"
#include "pmu/event.h"
#include "sample/branch_type.h"
#include "sample/data_source.h"

typedef struct Tally {
    uint64_t samples, period;
    uint64_t lost, throttled;
    uint64_t branches, branch_cycles;
    uint64_t accesses;
} Tally;

/* Bucket N of the histogram in /metrics reaches up to LATENCY_BOUND_LEAST << N, and the last has no bound. */
#define LATENCY_BUCKET_COUNT 9
#define LATENCY_BOUND_LEAST 16

/* What /metrics has beside that. It is kept for no window, since the ledgers have it. */
typedef struct Details {
    uint64_t branches[BRANCH_TYPE_COUNT][2]; /* the second are the mispredicted */
    uint64_t crossings[CROSSING_COUNT];
    uint64_t loads[LEVEL_COUNT][LATENCY_BUCKET_COUNT], latency[LEVEL_COUNT];
    uint64_t remote_loads, hitm_loads;
} Details;

typedef struct Track {
    atomic_uint references;
    char sampler[64]; /* empty in a recording */
    char event[EVENT_TEXT_MAX];
    uint64_t fields; /* its samples' */
    bool is_time;    /* periods are nanoseconds */
    atomic_bool has_stacks;
    _Atomic uint64_t fixed_period, min_latency; /* 0 for none */
    atomic_bool published;
    atomic_uint rank; /* a report that names no track takes the lowest that has samples */

    Tally unsettled; /* the decoder's */
    Details unsettled_details;
    bool is_unsettled;
    struct Track *next_unsettled;

    pthread_mutex_t lock;
    Tally lifetime;
    Details details;
} Track;

Track *track_new(const char *sampler, const char *event, const struct perf_event_attr *attr);
Track *track_ref(Track *track);
Track *track_unref(Track *track);

/* Takes what may change while the event stays the same. */
void track_note_attr(Track *track, const struct perf_event_attr *attr);

/* What a load's latency measures: "use", or for IBS "l1_miss". */
const char *track_latency_kind(const Track *track);

Tally track_lifetime(Track *track);
Details track_details(Track *track);

/* A sampler that is removed and added again has a new track, which goes on from the old one. */
bool track_same_names(const Track *a, const Track *b);

static inline bool attr_has_stacks(const struct perf_event_attr *attr) {
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN || attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static inline bool attr_has_accesses(const struct perf_event_attr *attr) {
    return attr->sample_type & (attr_is_page_fault(attr) ? PERF_SAMPLE_ADDR : PERF_SAMPLE_DATA_SRC);
}

/* Adds structures of nothing but 64-bit sums. */
static inline void sums_add(void *sums, const void *more, size_t size) {
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)sums)[i] += ((const uint64_t *)more)[i];
}

static inline void tally_add(Tally *sum, const Tally *more) {
    sums_add(sum, more, sizeof(*sum));
}
