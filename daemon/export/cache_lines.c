#include "export/cache_lines.h"

#include "common/text.h"
#include "export/data_object.h"
#include "export/memory_report.h"
#include "export/places.h"
#include "export/ranking.h"
#include "export/sharing.h"

#define LIST_LIMIT 16  /* of threads or functions at one offset */
#define ROW_BYTES 2500 /* as jansson holds what one row of the ledger may add */

typedef struct Counts {
    uint64_t hitm, remote_hitm, hitm_latency, loads, stores;
} Counts;

typedef struct Line {
    uint64_t first; /* of its rows */
    uint64_t count;
    Counts counts;
} Line;

typedef struct Member {
    uint64_t index; /* of a thread's rank, or of a site */
    uint64_t samples;
} Member;

typedef struct Listing {
    Extract extract;
    Places places;
    Ranking threads;
    Dict lines;
    Dict *chosen; /* the lines that the filters leave, or NULL for all */
    uint64_t all_hitm;
} Listing;

typedef enum Role {
    ROLE_READER,
    ROLE_WRITER,
    ROLE_CODE,
} Role;

static void listing_clear(Listing *listing) {
    dict_clear(&listing->lines);
    ranking_clear(&listing->threads);
    places_clear(&listing->places);
    extract_clear(&listing->extract);
}

static MemoryAccess access_of(const LineRow *row) {
    return (MemoryAccess){.word = who_detail(row->who)};
}

static unsigned byte_of(const LineRow *row) {
    return access_of(row).byte;
}

static int compare_rows(const void *a, const void *b) {
    const LineRow *left = a, *right = b;
    return left->line != right->line ? (left->line > right->line) - (left->line < right->line)
                                     : (int)byte_of(left) - (int)byte_of(right);
}

static Counts count_rows(const LineRow *rows, size_t count) {
    Counts counts = {0};
    for (const LineRow *row = rows; row < rows + count; row++) {
        MemoryAccess access = access_of(row);
        *(access.kind == ACCESS_STORE ? &counts.stores : &counts.loads) += row->samples;
        counts.hitm += access.is_hitm ? row->samples : 0;
        counts.hitm_latency += access.is_hitm ? row->latency : 0;
        counts.remote_hitm += access.is_hitm && access.is_remote ? row->samples : 0;
    }
    return counts;
}

static int find_lines(Listing *listing) {
    LineRow *rows = (LineRow *)listing->extract.rows.rows;
    size_t count = listing->extract.rows.count;
    if (count > 0)
        qsort(rows, count, sizeof(*rows), compare_rows);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].line == rows[first].line)
            end++;
        Line line = {first, end - first, count_rows(rows + first, end - first)};
        if (listing->chosen && !dict_find(listing->chosen, &rows[first].line))
            continue;
        listing->all_hitm += line.counts.hitm;
        if (line.counts.hitm > 0 && dict_append(&listing->lines, &line) < 0)
            return -ENOMEM;
    }
    rows_sort_by(&listing->lines, offsetof(Line, counts.hitm));
    return 0;
}

static json_t *list_members(Listing *listing, const LineRow *rows, size_t count, Role role) {
    CLEANUP(dict_clear) Dict members = DICT_OF(Member, samples);
    for (const LineRow *row = rows; row < rows + count; row++) {
        if (role == ROLE_READER ? (AccessKind)access_of(row).kind != ACCESS_LOAD
                                : role == ROLE_WRITER && !access_writes(access_of(row)))
            continue;
        int64_t index =
            role == ROLE_CODE
                ? listing->places.first_site[row->code]
                : ranking_of_actor(&listing->threads, extract_actor(&listing->extract, row->who), SUBJECT_THREAD);
        Member *member = index < 0 ? NULL : dict_get(&members, &index);
        if (!member)
            return NULL;
        member->samples += row->samples;
    }

    json_t *list = json_array();
    rows_sort_by(&members, offsetof(Member, samples));
    for (size_t i = 0; i < MIN(members.count, LIST_LIMIT); i++) {
        const Member *member = dict_at(&members, i);
        json_t *object = role == ROLE_CODE ? places_describe(&listing->places, member->index)
                                           : rank_describe(dict_at(&listing->threads, member->index), SUBJECT_THREAD);
        json_put(&object, "samples", json_count(member->samples));
        json_push(&list, object);
    }
    return list;
}

static void put_counts(json_t **object, const Counts *counts) {
    json_put(object, "hitm", json_count(counts->hitm));
    json_put(object, "remote_hitm", json_count(counts->remote_hitm));
    json_put(object, "hitm_latency_cycles", json_count(counts->hitm_latency));
    json_put(object, "loads", json_count(counts->loads));
    json_put(object, "stores", json_count(counts->stores));
}

static DataObject object_of(const Listing *listing, const LineRow *row) {
    return data_object_of(extract_site(&listing->extract, row->data), access_of(row));
}

static json_t *list_offsets(Listing *listing, const LineRow *rows, size_t count) {
    json_t *list = json_array();
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && byte_of(&rows[end]) == byte_of(&rows[first]))
            end++;
        DataObject object = object_of(listing, &rows[first]);
        /* Such a mapping's start moves as it grows or merges. */
        if (!object.file && object.has_offset)
            object.offset = object_of(listing, rows).offset / LINE_BYTES * LINE_BYTES + byte_of(&rows[first]);
        Counts counts = count_rows(rows + first, end - first);
        json_t *offset = json_pack("{si so}", "offset", (int)byte_of(&rows[first]), "data", data_object_label(&object));
        put_counts(&offset, &counts);
        json_put(&offset, "readers", list_members(listing, rows + first, end - first, ROLE_READER));
        json_put(&offset, "writers", list_members(listing, rows + first, end - first, ROLE_WRITER));
        json_put(&offset, "functions", list_members(listing, rows + first, end - first, ROLE_CODE));
        json_push(&list, offset);
    }
    return list;
}

static json_t *describe_line(Listing *listing, const Line *line) {
    const LineRow *rows = dict_at(&listing->extract.rows, line->first);
    const Actor *actor = extract_actor(&listing->extract, rows->who);
    Sharing sharing = sharing_judge(&listing->extract, rows, line->count);
    DataObject data = object_of(listing, rows);
    json_t *object = data_object_describe(&data);
    json_put(&object, "data", data_object_label(&data));
    json_put(&object, "shared", json_boolean(access_of(rows).is_shared));
    if (!access_of(rows).is_shared) {
        json_put(&object, "process", json_text(actor->process));
        json_put(&object, "pid", json_integer(actor->pid));
    }
    json_put(&object, "hitm_pct", json_percent((double)line->counts.hitm, (double)listing->all_hitm));
    put_counts(&object, &line->counts);
    json_put(&object, "verdict", json_string(sharing.verdict));
    json_put(&object, "evidence", json_string(sharing.evidence));
    json_put(&object, "false_sharing_hitm", json_count(sharing.false_hitm));
    json_put(&object, "true_sharing_hitm", json_count(sharing.true_hitm));
    json_put(&object, "offsets", list_offsets(listing, rows, line->count));
    return object;
}

/* Filters choose lines. Each is then shown whole, since those who write it may be any task. */
static int extract_lines(const Inquiry *inquiry, Listing *listing, Dict *chosen) {
    int r = memory_extract(inquiry, LEDGER_LINES, &listing->extract);
    if (r < 0 || !selection_filters(&inquiry->query->selection))
        return r;
    DICT_FOREACH(LineRow, row, listing->extract.rows)
        if ((bool)access_of(row).is_hitm && !dict_get(chosen, &row->line))
            return -ENOMEM;

    uint64_t samples = listing->extract.samples;
    Query query = *inquiry->query;
    Inquiry unfiltered = *inquiry;
    query.selection = (Selection){.sees_all = query.selection.sees_all};
    TEXT_COPY(query.selection.sampler, inquiry->query->selection.sampler);
    TEXT_COPY(query.selection.event, inquiry->query->selection.event);
    unfiltered.query = &query;
    listing->chosen = chosen;
    extract_clear(&listing->extract);
    r = memory_extract(&unfiltered, LEDGER_LINES, &listing->extract);
    listing->extract.samples = samples;
    return r;
}

int analyse_cache_lines(const Inquiry *inquiry) {
    CLEANUP(listing_clear) Listing listing = {.threads = ranking_make(), .lines = DICT_OF(Line, count)};
    CLEANUP(dict_clear) Dict chosen = DICT_SET_OF(uint64_t);
    int r = extract_lines(inquiry, &listing, &chosen);
    if (r == 0)
        r = places_init(&listing.places, &listing.extract);
    if (r < 0 || (r = find_lines(&listing)) < 0)
        return r;

    json_auto_t *document = memory_about(inquiry, &listing.extract);
    json_auto_t *lines = json_array();
    size_t shown = MIN(listing.lines.count, inquiry->query->limit);
    for (size_t i = 0; i < shown; i++) {
        json_push(&lines, describe_line(&listing, dict_at(&listing.lines, i)));
        if ((r = inquiry_check_size(inquiry, listing.places.shown.count * ROW_BYTES)) < 0)
            return r;
    }
    json_put(&document, "hitm", json_count(listing.all_hitm));
    json_put(&document, "max_undercount", json_count(listing.extract.dropped_hitm));
    json_put(&document, "lines", TAKE(lines));
    json_put(&document, "lines_left_out", json_count(listing.lines.count - shown));
    r = places_add_lines(&listing.places, &inquiry->archive->resolver);
    return r < 0 ? r : inquiry_answer(inquiry, TAKE(document));
}
