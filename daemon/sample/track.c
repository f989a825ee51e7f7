#include "sample/track.h"

#include "common/text.h"

Track *track_new(const char *sampler, const char *event, const struct perf_event_attr *attr) {
    Track *track = malloc(sizeof(*track));
    if (!track)
        return NULL;
    *track = (Track){
        .references = 1,
        .fields = attr->sample_type,
        .is_time = attr_is_clock(attr),
        .published = true,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    TEXT_COPY(track->sampler, sampler);
    TEXT_COPY(track->event, event);
    track_note_attr(track, attr);
    return track;
}

void track_note_attr(Track *track, const struct perf_event_attr *attr) {
    /* These are the codes of load latency from Nehalem on, and of IBS. Other events use that register otherwise. */
    uint16_t code = (uint16_t)attr->config;
    bool has_threshold =
        attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE && (code == 0x1cd || code == 0x100b || code == 0x5d0 || code == 0);
    track->has_stacks = attr_has_stacks(attr);
    track->fixed_period = attr->freq ? 0 : attr->sample_period;
    track->min_latency = has_threshold ? (uint16_t)attr->config1 : 0;
}

const char *track_latency_kind(const Track *track) {
    return strstr(track->event, IBS_PMU) ? "l1_miss" : "use";
}

Track *track_ref(Track *track) {
    if (track)
        track->references++;
    return track;
}

Track *track_unref(Track *track) {
    if (track && --track->references == 0)
        free(track);
    return NULL;
}

Tally track_lifetime(Track *track) {
    LOCKED(&track->lock);
    return track->lifetime;
}

Details track_details(Track *track) {
    LOCKED(&track->lock);
    return track->details;
}

bool track_same_names(const Track *a, const Track *b) {
    return a == b || (a->sampler[0] && streq(a->sampler, b->sampler) && streq(a->event, b->event));
}
