#include "export/waiters.h"

#include "export/data_object.h"
#include "export/places.h"
#include "export/ranking.h"

#define ROW_BYTES 1500 /* as jansson holds one */

typedef struct Waiter {
    uint64_t key;
    uint64_t latency, samples, loads;
    const WaitRow *example;
} Waiter;

typedef struct Listing {
    Subject subject;
    Extract extract;
    Ranking ranking;
    Places places;
    json_t *code_places; /* by site, for lines */
    Dict waiters;
} Listing;

static void listing_clear(Listing *listing) {
    dict_clear(&listing->waiters);
    json_decref(listing->code_places);
    places_clear(&listing->places);
    ranking_clear(&listing->ranking);
    extract_clear(&listing->extract);
}

static int find_lines(Listing *listing, Resolver *resolver) {
    int r = places_init(&listing->places, &listing->extract);
    listing->code_places = json_array();
    for (size_t i = 0; i < listing->extract.sites.count; i++)
        json_push(&listing->code_places, json_null());
    DICT_FOREACH(WaitRow, row, listing->extract.rows)
        if (r == 0 && json_is_null(json_array_get(listing->code_places, row->code)) &&
            json_array_set_new(listing->code_places, row->code, places_describe(&listing->places, row->code)) < 0)
            r = -ENOMEM;
    return r < 0 ? r : listing->code_places ? places_add_lines(&listing->places, resolver) : -ENOMEM;
}

/* Code without a line goes by its place. */
static json_t *line_of(const Listing *listing, const WaitRow *row) {
    const json_t *place = json_array_get(listing->code_places, row->code);
    return json_object_get(place, json_object_get(place, "line") ? "line" : "place");
}

static DataObject object_of(const Listing *listing, const WaitRow *row) {
    return data_object_of(extract_site(&listing->extract, row->data), (MemoryAccess){.word = who_detail(row->who)});
}

static int64_t key_of_names(const char *name, const char *file) {
    return (int64_t)(digest_of_text(name, file ? digest_of_text(file, 0).low : 0).low >> 1);
}

static int64_t key_of(Listing *listing, const WaitRow *row) {
    const Site *code = extract_site(&listing->extract, row->code);
    if (listing->subject == SUBJECT_OBJECT) {
        DataObject object = object_of(listing, row);
        return key_of_names(object.name, object.file);
    }
    if (listing->subject == SUBJECT_LINE)
        return key_of_names(json_string_value(line_of(listing, row)), code->image->shown_path);
    return subject_is_task(listing->subject)
               ? ranking_of_actor(&listing->ranking, extract_actor(&listing->extract, row->who), listing->subject)
               : ranking_of_site(&listing->ranking, code, listing->subject);
}

static json_t *describe(const Listing *listing, const Waiter *waiter) {
    const Site *code = extract_site(&listing->extract, waiter->example->code);
    if (listing->subject == SUBJECT_OBJECT) {
        DataObject object = object_of(listing, waiter->example);
        return data_object_describe(&object);
    }
    if (listing->subject == SUBJECT_LINE)
        return json_pack("{sO ss* ss}", "line", line_of(listing, waiter->example), "function", code->function, "file",
                         code->image->shown_path);
    return rank_describe(dict_at(&listing->ranking, waiter->key), listing->subject);
}

static int add_up(Listing *listing, Waiter *all) {
    DICT_FOREACH(WaitRow, row, listing->extract.rows) {
        int64_t key = key_of(listing, row);
        Waiter *waiter = key < 0 ? NULL : dict_get(&listing->waiters, &key);
        if (!waiter)
            return -ENOMEM;
        waiter->example = row;
        waiter->samples += row->samples;
        waiter->latency += row->latency;
        waiter->loads += ((MemoryAccess){.word = who_detail(row->who)}).kind == ACCESS_LOAD ? row->samples : 0;
        all->latency += row->latency;
    }
    return 0;
}

int waiters_put(const Inquiry *inquiry, json_t **document) {
    CLEANUP(listing_clear)
    Listing listing = {
        .subject = inquiry->query->subject, .ranking = ranking_make(), .waiters = DICT_OF(Waiter, latency)};
    Waiter all = {0};
    int r = inquiry_extract(inquiry, inquiry->query->range, LEDGER_WAITS, &listing.extract);
    if (r == 0 && listing.subject == SUBJECT_LINE)
        r = find_lines(&listing, &inquiry->archive->resolver);
    if (r == 0)
        r = add_up(&listing, &all);
    size_t shown = MIN(listing.waiters.count, inquiry->query->limit);
    if (r < 0 || (r = inquiry_check_size(inquiry, shown * ROW_BYTES)) < 0)
        return r;

    json_t *rows = json_array();
    rows_sort_by(&listing.waiters, all.latency > 0 ? offsetof(Waiter, latency) : offsetof(Waiter, samples));
    for (size_t i = 0; i < shown; i++) {
        const Waiter *waiter = dict_at(&listing.waiters, i);
        json_t *row = describe(&listing, waiter);
        json_put(&row, "samples", json_count(waiter->samples));
        if (waiter->loads > 0) {
            json_put(&row, "latency_cycles", json_count(waiter->latency));
            json_put(&row, "latency_pct", json_percent((double)waiter->latency, (double)all.latency));
            json_put(&row, "mean", json_quotient((double)waiter->latency, (double)waiter->loads));
        }
        json_push(&rows, row);
    }
    json_put(document, "by", json_string(subject_names[listing.subject]));
    json_put(document, "rows", rows);
    json_put(document, "rows_left_out", json_count(listing.waiters.count - shown));
    if (listing.extract.estimated > 0)
        json_put(document, "estimated_pct",
                 json_percent((double)listing.extract.estimated, (double)listing.extract.weight));
    return 0;
}
