#include "store/archive.h"

#include "common/clock.h"
#include "store/collection.h"
#include "store/thinning.h"
#include "store/track_limit.h"

#define SQUEEZE_ROUNDS 8
#define DATA_ROWS_MAX 65536
#define IMAGES_BETWEEN_COLLECTIONS 2048

static const struct {
    int64_t age_ns, width_ns;
} tiers[] = {
    {NS_PER_DAY, NS_PER_HOUR},
    {2 * NS_PER_HOUR, 5 * NS_PER_MINUTE},
    {15 * NS_PER_MINUTE, NS_PER_MINUTE},
    {2 * NS_PER_MINUTE, 10 * NS_PER_SECOND},
};

Archive *archive_new(const Sources *sources, int64_t start_ns) {
    Archive *archive = calloc(1, sizeof(*archive));
    if (!archive)
        return NULL;
    pthread_mutex_init(&archive->lock, NULL);
    archive->open = slice_make(start_ns);
    archive->keep_ns = INT64_MAX;
    archive->max_bytes = ARCHIVE_BYTES_MAX;
    archive->resolver.sources = *sources;
    decoder_init(&archive->decoder, &archive->pool, &archive->open);
    return pool_init(&archive->pool) < 0 ? archive_free(archive) : archive;
}

Archive *archive_free(Archive *archive) {
    if (archive) {
        decoder_clear(&archive->decoder);
        ARCHIVE_FOREACH(slice, archive)
            slice_clear(slice);
        VECTOR_CLEAR(archive->slices);
        VECTOR_CLEAR(archive->pins);
        VECTOR_FOREACH(track, archive->tracks)
            track_unref(*track);
        VECTOR_CLEAR(archive->tracks);
        topology_clear(&archive->topology);
        pool_clear(&archive->pool);
        resolver_clear(&archive->resolver);
        free(archive);
    }
    return NULL;
}

/* Slices are joined once the whole minute, say, that they lie in is old enough, so each row moves once a tier. */
static bool belong_together(const Archive *archive, const Slice *earlier, const Slice *later, int64_t now_ns) {
    VECTOR_FOREACH(pin, archive->pins)
        if (pin->time_ns == later->start_ns)
            return false;
    for (size_t i = 0; i < ELEMENTS(tiers); i++) {
        int64_t width_ns = tiers[i].width_ns, end_ns = earlier->start_ns - earlier->start_ns % width_ns + width_ns;
        if (now_ns - end_ns >= tiers[i].age_ns)
            return later->end_ns <= end_ns;
    }
    return false;
}

static void measure(Archive *archive) {
    archive->sealed_bytes = 0;
    VECTOR_FOREACH(slice, archive->slices) {
        slice_seal(slice);
        archive->sealed_bytes += slice_bytes(slice);
    }
}

static void coarsen(Archive *archive, int64_t now_ns) {
    Slice *slices = archive->slices.items;
    size_t kept = 0;
    VECTOR_FOREACH(slice, archive->slices) {
        bool expired = now_ns - slice->end_ns >= archive->keep_ns;
        if (!expired && (kept == 0 || !belong_together(archive, &slices[kept - 1], slice, now_ns))) {
            slices[kept++] = *slice;
            continue;
        }
        if (!expired)
            slice_merge(&slices[kept - 1], slice);
        slice_clear(slice);
    }
    archive->slices.count = kept;
    if (forget_old_tracks(archive))
        collect_garbage(archive);
    measure(archive);
}

void archive_turn(Archive *archive, int64_t now_ns) {
    Slice *open = &archive->open;
    int64_t shortest_ns = tiers[ELEMENTS(tiers) - 1].width_ns, start_ns = open->start_ns;
    decoder_settle(&archive->decoder);
    open->end_ns = now_ns = MAX(now_ns, start_ns);
    slice_seal(open);
    if (!VECTOR_PUSH(archive->slices, *open))
        return;
    archive->sealed_bytes += slice_bytes(open);
    *open = slice_make(now_ns);
    archive->decoder.slice_number++;
    if (now_ns / shortest_ns != start_ns / shortest_ns)
        coarsen(archive, now_ns);
}

void archive_advance(Archive *archive, int64_t now_ns) {
    int64_t end_ns = archive->open.start_ns - archive->open.start_ns % NS_PER_SECOND + NS_PER_SECOND;
    if (now_ns >= end_ns)
        archive_turn(archive, end_ns);
    if (now_ns >= end_ns + NS_PER_SECOND)
        archive_turn(archive, now_ns - now_ns % NS_PER_SECOND);
    archive->open.end_ns = MAX(archive->open.end_ns, now_ns);
}

static size_t bytes_of(const Archive *archive) {
    return archive->sealed_bytes + slice_bytes(&archive->open) + pool_bytes(&archive->pool);
}

void archive_collect(Archive *archive) {
    collect_garbage(archive);
    archive->collected_images = images_count(&archive->pool.images);
    measure(archive);
}

void archive_settle(Archive *archive) {
    size_t max_bytes = archive->max_bytes, goal = max_bytes / 4 * 3;
    decoder_settle(&archive->decoder);
    /* A program has a limited number of stacks and branches, but not of data addresses. */
    for (Ledger ledger = LEDGER_WAITS; ledger <= LEDGER_LINES; ledger++)
        if (archive->open.ledgers[ledger].count > DATA_ROWS_MAX)
            thin_ledger(archive, &archive->open, ledger, DATA_ROWS_MAX / 4);
    if (images_count(&archive->pool.images) > archive->collected_images / 4 * 5 + IMAGES_BETWEEN_COLLECTIONS) {
        tasks_sweep(&archive->decoder.tasks, false);
        archive_collect(archive);
    }
    if (archive->on_crowding && binary_count() > OPEN_BINARY_LIMIT / 2)
        archive->on_crowding(archive->crowding_userdata);
    if (bytes_of(archive) > MAX(max_bytes, archive->squeeze_at_bytes)) {
        archive_collect(archive);
        for (int round = 0; round < SQUEEZE_ROUNDS && bytes_of(archive) > goal; round++) {
            archive->thinned_rows += thin_slices(archive, 0.9 * (double)goal / (double)bytes_of(archive));
            archive_collect(archive);
        }
        /* What cannot be thinned must not make every batch try again. */
        archive->squeeze_at_bytes = bytes_of(archive) > goal ? bytes_of(archive) / 4 * 5 : 0;
    }
    archive->bytes = bytes_of(archive);
}

void archive_shift(Archive *archive, int64_t by_ns) {
    ARCHIVE_FOREACH(slice, archive) {
        slice->start_ns += by_ns;
        slice->end_ns += by_ns;
    }
    VECTOR_FOREACH(pin, archive->pins)
        pin->time_ns += by_ns;
}
