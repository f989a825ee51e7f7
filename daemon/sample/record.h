/* The layout of records, the same in a ring and in a recording. */
#pragma once

#include "sample/track.h"

/* PERF_FORMAT_LOST, which the headers have from Linux 6.0 on. */
#define FORMAT_LOST BIT(4)

typedef struct perf_event_header Record;

/* How the records of one event are laid out, and whose they are. */
typedef struct Stream {
    atomic_uint references;
    struct perf_event_attr attr;
    Track *track;        /* NULL for an event that only tells of tasks and mappings */
    unsigned time_index; /* among a sample's words; 0, the header's, for none */
} Stream;

typedef struct Sample {
    uint64_t ip, address, period, weight, data_source, cgroup;
    int32_t pid, tid;
    uint32_t cpu; /* UINT32_MAX if it is not known */
    unsigned mode;

    const uint64_t *chain; /* leaf first, with the kernel's marks of context */
    size_t depth;
    const uint64_t *branches; /* three words each, newest first */
    size_t branch_count;
    const uint64_t *readings; /* of a group's counters */
    size_t reading_count, reading_words, reading_id_index;
} Sample;

Stream *stream_new(const struct perf_event_attr *attr, Track *track);
Stream *stream_ref(Stream *stream);
Stream *stream_unref(Stream *stream);

/* All of these take a record that is aligned, and has as many bytes as its header says. */

/* 0 if it has none. */
uint64_t record_time(const Stream *stream, const Record *record);
uint64_t record_event_id(const Stream *stream, const Record *record);

/* False if the fields do not fit. */
bool sample_parse(const Stream *stream, const Record *record, Sample *sample);
