#include "store/thinning.h"

#include "store/line_pruning.h"

#define SEARCH_STEPS 12

/* The rows of one track in one ledger. */
typedef struct Stretch {
    Dict *rows;
    size_t first, end;
} Stretch;

static uint64_t weight_of(const Dict *rows, size_t index) {
    return ((const uint64_t *)dict_at(rows, index))[rows->key_words];
}

static const Track *track_of(const Dict *actors, const void *row) {
    return ((const Actor *)dict_at(actors, who_actor(*(const uint64_t *)row)))->track;
}

typedef struct Ordering {
    const Dict *actors;
    size_t location_count; /* that come before who it was */
    bool by_detail;
} Ordering;

/* Neighbours share a group, so what they have in common keeps its weight: a thread for stacks, and otherwise a place.
 */
static int compare_rows(const void *a, const void *b, void *userdata) {
    const Ordering *ordering = userdata;
    const uint64_t *left_row = a, *right_row = b;
    uint64_t left = (uintptr_t)track_of(ordering->actors, a), right = (uintptr_t)track_of(ordering->actors, b);
    for (size_t word = 1; left == right && word <= ordering->location_count; word++) {
        left = left_row[word];
        right = right_row[word];
    }
    if (left == right && ordering->by_detail) {
        left = who_detail(left_row[0]);
        right = who_detail(right_row[0]);
    }
    if (left == right) {
        left = left_row[0] & ~WHO_ESTIMATED;
        right = right_row[0] & ~WHO_ESTIMATED;
    }
    return (left > right) - (left < right);
}

/* In [0, 1). */
static double draw(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*state >> 11) / (double)BIT(53);
}

/* The weight for a group at which about `wanted` rows remain. */
static double find_threshold(Stretch stretch, double wanted) {
    double threshold = 0;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double light = 0, heavy_count = 0;
        for (size_t i = stretch.first; i < stretch.end; i++) {
            double weight = (double)weight_of(stretch.rows, i);
            if (step > 0 && weight >= threshold)
                heavy_count++;
            else
                light += weight;
        }
        double next = light / MAX(wanted - heavy_count, 1);
        if (step > 0 && next >= threshold)
            break;
        threshold = next;
    }
    return threshold;
}

static void stand_in(uint64_t *row, const Dict *rows, uint64_t group_weight, uint64_t *random) {
    uint64_t *sums = row + rows->key_words;
    if (sums[0] == group_weight)
        return;
    double factor = (double)group_weight / (double)sums[0];
    for (size_t i = 1; i < rows->row_words - rows->key_words; i++) {
        double scaled = (double)sums[i] * factor + draw(random);
        sums[i] = (uint64_t)MIN(scaled, (double)INT64_MAX);
    }
    sums[0] = group_weight;
    row[0] |= WHO_ESTIMATED;
}

static int thin_stretch(Stretch stretch, double share, Dict *kept, uint64_t *random) {
    const Dict *rows = stretch.rows;
    double threshold = find_threshold(stretch, share * (double)(stretch.end - stretch.first));
    uint64_t group_weight = 0, chosen[ROW_WORDS_MAX] = {0};
    int r = 0;
    for (size_t i = stretch.first; r == 0 && i <= stretch.end; i++) {
        uint64_t weight = i < stretch.end ? weight_of(rows, i) : 0;
        if (weight > 0 && (double)weight >= threshold) {
            r = ledger_add(kept, dict_at(rows, i));
            continue;
        }
        /* A group closes on whichever side of the threshold is nearer. */
        if (group_weight > 0 && (i == stretch.end || (double)group_weight + (double)weight / 2 > threshold)) {
            stand_in(chosen, rows, group_weight, random);
            r = ledger_add(kept, chosen);
            group_weight = 0;
        }
        group_weight += weight;
        if (weight > 0 && draw(random) * (double)group_weight < (double)weight)
            memcpy(chosen, dict_at(rows, i), rows->row_words * sizeof(uint64_t));
    }
    return r;
}

void thin_ledger(Archive *archive, Slice *slice, Ledger ledger, size_t limit) {
    Dict *rows = &slice->ledgers[ledger], *actors = &archive->pool.actors, kept = ledger_make(ledger);
    if (ledger == LEDGER_LINES)
        prune_lines(slice, limit);
    if (rows->count <= limit)
        return;

    /* Rows of one weight can only be thinned by pairs. */
    double share = MIN((double)limit / (double)rows->count, 0.6);
    dict_seal(rows);
    qsort_r(rows->rows, rows->count, rows->row_words * sizeof(uint64_t), compare_rows,
            &(Ordering){actors, ledger == LEDGER_STACKS ? 0 : rows->key_words - 1, ledger != LEDGER_STACKS});

    int r = 0;
    for (Stretch stretch = {rows, 0, 0}; r == 0 && stretch.end < rows->count; stretch.first = stretch.end) {
        const Track *track = track_of(actors, dict_at(rows, stretch.first));
        while (stretch.end < rows->count && track_of(actors, dict_at(rows, stretch.end)) == track)
            stretch.end++;
        r = thin_stretch(stretch, share, &kept, &archive->random);
    }
    dict_seal(&kept);
    if (r == 0)
        SWAP(*rows, kept);
    dict_clear(&kept);
}

/* How many rows there would be if no ledger had more than `limit`. */
static size_t count_rows(Archive *archive, size_t limit) {
    size_t count = 0;
    ARCHIVE_FOREACH(slice, archive)
        for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
            count += MIN(slice->ledgers[ledger].count, limit);
    return count;
}

size_t thin_slices(Archive *archive, double share) {
    size_t before = count_rows(archive, SIZE_MAX), low = 1, high = MAX(before, 1);
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if ((double)count_rows(archive, middle) <= share * (double)before)
            low = middle;
        else
            high = middle - 1;
    }
    ARCHIVE_FOREACH(slice, archive)
        for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
            if (slice->ledgers[ledger].count > low)
                thin_ledger(archive, slice, ledger, low);
    return before - count_rows(archive, SIZE_MAX);
}
