/* What a sampler is doing at one moment, for those who report it. */
#pragma once

#include "count/status.h"
#include "sample/track.h"

typedef struct SamplerStatus {
    char name[SECTION_NAME_MAX];
    Track *track; /* a reference, or NULL if it has never sampled */
    State state;
    Problem problem; /* also beside STATE_COUNTING, if it does less than it was asked */
    Target target;
    bool published;
    struct perf_event_attr attr; /* as obtained; zeroed if nothing is open */
    Problem lacks_branches;
    const char *limited_by; /* what lowers the rate, or NULL */
    size_t ring_bytes;
    size_t top_functions;
} SamplerStatus;

typedef VECTOR(SamplerStatus) SamplerStatusList;

static inline const char *sampler_state_name(State state) {
    return state == STATE_COUNTING ? "sampling" : state_name(state);
}

static inline void sampler_status_list_clear(SamplerStatusList *list) {
    VECTOR_FOREACH(status, *list)
        track_unref(status->track);
    VECTOR_CLEAR(*list);
}
