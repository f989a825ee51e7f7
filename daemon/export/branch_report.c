#include "export/branch_report.h"

#include "export/places.h"

#define TARGET_LIMIT 10
#define ROW_BYTES 6000 /* as jansson holds one of each list */

typedef struct Edge {
    uint32_t from, to;
    uint64_t count, mispredicted, judged, type;
} Edge;

typedef struct CallSite {
    uint64_t from;
    uint64_t count;
    json_t *targets; /* borrowed */
} CallSite;

typedef struct Sums {
    uint64_t count, mispredicted, judged, cycles, unplaced;
    uint64_t by_type[BRANCH_TYPE_COUNT], mispredicted_by_type[BRANCH_TYPE_COUNT], crossings[CROSSING_COUNT];
} Sums;

json_t *branches_about(const Inquiry *inquiry, const Extract *extract) {
    json_t *about = inquiry_about(inquiry, extract);
    json_put(&about, "samples", json_count(extract->samples));
    if (extract->tally.branches == 0)
        json_put(
            &about, "note",
            json_string(inquiry->archive->resolver.sources.recorded
                            ? "the recording has no branch records here; perf record -b makes them"
                            : "there are no branch records in this window; the status says which samplers have them"));
    return about;
}

static int add_up(const Extract *extract, const Places *places, Sums *sums, Dict *edges, Dict *calls) {
    DICT_FOREACH(BranchRow, row, extract->rows) {
        BranchDetail detail = {.word = who_detail(row->who)};
        sums->count += row->count;
        sums->mispredicted += row->mispredicted;
        sums->cycles += row->cycles;
        sums->by_type[detail.type] += row->count;
        sums->mispredicted_by_type[detail.type] += row->mispredicted;
        sums->crossings[detail.crossing] += row->count;
        sums->judged += detail.is_unjudged ? 0 : row->count;
        /* All addresses in no mapping are one place, which would pass for one hot branch. */
        if (extract_site(extract, row->from)->image->key.kind == IMAGE_UNKNOWN) {
            sums->unplaced += row->count;
            continue;
        }

        Edge *edge = dict_get(edges, &(Edge){.from = places->first_site[row->from], .to = places->first_site[row->to]});
        CallSite *call =
            edge && detail.type == BRANCH_INDIRECT_CALL ? dict_get(calls, &(CallSite){.from = edge->from}) : NULL;
        if (!edge || (!call && detail.type == BRANCH_INDIRECT_CALL))
            return -ENOMEM;
        edge->count += row->count;
        edge->mispredicted += row->mispredicted;
        edge->judged += detail.is_unjudged ? 0 : row->count;
        edge->type = MAX(edge->type, detail.type);
        if (call)
            call->count += row->count;
    }
    return 0;
}

static json_t *by_type(const uint64_t *counts) {
    json_t *types = json_object();
    for (BranchType type = 0; type < BRANCH_TYPE_COUNT; type++)
        if (counts[type] > 0)
            json_put(&types, branch_type_name(type), json_count(counts[type]));
    return types;
}

static json_t *list_edges(Dict *edges, size_t word_offset, size_t limit, Places *places) {
    json_t *list = json_array();
    rows_sort_by(edges, word_offset);
    DICT_FOREACH(Edge, edge, *edges) {
        if (json_array_size(list) == limit)
            break;
        json_push(
            &list,
            json_pack("{so so ss so so so}", "from", places_describe(places, edge->from), "to",
                      places_describe(places, edge->to), "type", branch_type_name((BranchType)edge->type), "count",
                      json_count(edge->count), "mispredicted", json_count(edge->mispredicted), "mispredicted_pct",
                      edge->judged ? json_percent((double)edge->mispredicted, (double)edge->judged) : json_null()));
    }
    return list;
}

/* The edges are sorted by count. */
static json_t *list_calls(Dict *calls, const Dict *edges, size_t limit, Places *places) {
    json_t *list = json_array();
    rows_sort_by(calls, offsetof(CallSite, count));
    for (size_t i = 0; i < MIN(calls->count, limit); i++) {
        CallSite *call = dict_at(calls, i);
        call->targets = json_array();
        json_push(&list, json_pack("{so so so}", "from", places_describe(places, call->from), "count",
                                   json_count(call->count), "targets", call->targets));
    }
    DICT_FOREACH(Edge, edge, *edges) {
        const CallSite *call =
            list && edge->type == BRANCH_INDIRECT_CALL ? dict_find(calls, &(CallSite){.from = edge->from}) : NULL;
        if (call && call->targets && json_array_size(call->targets) < TARGET_LIMIT &&
            json_array_append_new(call->targets, json_pack("{so so}", "to", places_describe(places, edge->to), "count",
                                                           json_count(edge->count))) < 0)
            json_decref(TAKE(list));
    }
    return list;
}

static bool was_mispredicted(void *edge, void *userdata) {
    (void)userdata;
    return ((const Edge *)edge)->mispredicted > 0;
}

int analyse_branches(const Inquiry *inquiry) {
    CLEANUP(extract_clear) Extract extract = {0};
    CLEANUP(places_clear) Places places = {0};
    CLEANUP(dict_clear) Dict edges = DICT_OF(Edge, count), calls = DICT_OF(CallSite, count);
    size_t limit = inquiry->query->limit;
    Sums sums = {0};
    int r = inquiry_extract(inquiry, inquiry->query->range, LEDGER_BRANCHES, &extract);
    if (r == 0)
        r = places_init(&places, &extract);
    if (r == 0)
        r = add_up(&extract, &places, &sums, &edges, &calls);
    if (r < 0 || (r = inquiry_check_size(inquiry, MIN(edges.count, limit) * ROW_BYTES)) < 0)
        return r;

    json_auto_t *document = branches_about(inquiry, &extract);
    json_put(&document, "branches", json_count(sums.count));
    json_put(&document, "mispredicted", json_count(sums.mispredicted));
    if (sums.count > 0 && sums.judged == 0)
        json_put(&document, "note", json_string("these records do not tell mispredictions"));
    json_put(&document, "unplaced", json_count(sums.unplaced));
    json_put(&document, "cycles", json_count(sums.cycles));
    json_put(&document, "types", by_type(sums.by_type));
    json_put(&document, "mispredicted_by_type", by_type(sums.mispredicted_by_type));
    json_put(&document, "cross_4k", json_count(sums.crossings[CROSSING_4K]));
    json_put(&document, "cross_2m", json_count(sums.crossings[CROSSING_2M]));
    json_put(&document, "hottest", list_edges(&edges, offsetof(Edge, count), limit, &places));
    json_put(&document, "indirect_calls", list_calls(&calls, &edges, limit, &places));
    dict_retain(&edges, was_mispredicted, NULL);
    json_put(&document, "most_mispredicted", list_edges(&edges, offsetof(Edge, mispredicted), limit, &places));
    r = places_add_lines(&places, &inquiry->archive->resolver);
    return r < 0 ? r : inquiry_answer(inquiry, TAKE(document));
}
