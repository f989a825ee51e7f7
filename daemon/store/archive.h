/* The samples of the last hours, in slices that grow coarser with age and fit a fixed amount of memory. */
#pragma once

#include "pmu/host.h"
#include "pmu/topology.h"
#include "sample/decoder.h"
#include "symbol/resolver.h"

/* More would outgrow the indexes in a row. */
#define ARCHIVE_BYTES_MAX ((size_t)400 << 20)

/* A time at which slices are not joined. */
typedef struct Pin {
    const void *owner;
    int64_t time_ns;
} Pin;

typedef struct Archive {
    pthread_mutex_t lock; /* guards all down to the figures; may be held while a file is opened */
    Pool pool;
    Decoder decoder;
    VECTOR(Slice) slices; /* oldest first */
    Slice open;
    size_t sealed_bytes, squeeze_at_bytes;
    size_t collected_images; /* how many the last collection left */
    VECTOR(Pin) pins;
    uint64_t random;
    void (*on_crowding)(void *userdata); /* when many files are open */
    void *crowding_userdata;

    _Atomic int64_t keep_ns;
    atomic_size_t max_bytes;
    atomic_size_t bytes;
    _Atomic uint64_t thinned_rows;

    Resolver resolver; /* belongs to the one thread that makes reports */

    /* Of a recording. */
    Host host;
    Topology topology; /* the nodes alone */
    bool has_spe;
    VECTOR(Track *) tracks;
    int64_t end_ns;
    Error damage;
} Archive;

Archive *archive_new(const Sources *sources, int64_t start_ns);
Archive *archive_free(Archive *archive);
DEFINE_CLEANUP(Archive *, archive_free)

/* The rest need the lock. */

/* Ends the open slice, and joins and drops older ones as their age asks. */
void archive_turn(Archive *archive, int64_t now_ns);

/* Moves the open slice's end, and turns at each whole second. */
void archive_advance(Archive *archive, int64_t now_ns);

/* After a batch: settles the tallies, and thins the slices if they have outgrown their memory. */
void archive_settle(Archive *archive);

/* Frees what no row and no task refers to any more. */
void archive_collect(Archive *archive);

/* Moves all times, as after a step of the clock. */
void archive_shift(Archive *archive, int64_t by_ns);

/* The open slice comes last. */
static inline Slice *archive_slice(Archive *archive, size_t index) {
    return index < archive->slices.count    ? &archive->slices.items[index]
           : index == archive->slices.count ? &archive->open
                                            : NULL;
}

#define ARCHIVE_FOREACH(slice, archive)                                           \
    for (size_t at_##slice = 0, once_##slice = 1; once_##slice; once_##slice = 0) \
        for (Slice * slice; ((slice) = archive_slice(archive, at_##slice)); at_##slice++)
