#include "export/top.h"

#include "export/ranking.h"
#include "export/stacks_about.h"

#define ROW_BYTES 1200 /* as jansson holds one */

typedef struct Scale {
    const Query *query;
    double wholes[2];
} Scale;

static double share_of(const Rank *rank, const Scale *scale, size_t window, bool total) {
    const Weights *weights = &rank->weights[window];
    return scale->wholes[window] > 0 ? (double)(total ? weights->total : weights->self) / scale->wholes[window] : 0;
}

static double change_of(const Rank *rank, const Scale *scale, bool total) {
    return share_of(rank, scale, 0, total) - share_of(rank, scale, 1, total);
}

static double score(const Rank *rank, const void *userdata) {
    const Scale *scale = userdata;
    double change = change_of(rank, scale, scale->query->by_total);
    return MAX(change, -change);
}

static json_t *make_row(const Rank *rank, const Scale *scale) {
    const Weights *weights = rank->weights;
    json_t *row = rank_describe(rank, scale->query->subject);
    json_put(&row, "self", json_count(weights->self));
    json_put(&row, "self_pct", json_percent(share_of(rank, scale, 0, false), 1));
    json_put(&row, "total", json_count(weights->total));
    json_put(&row, "total_pct", json_percent(share_of(rank, scale, 0, true), 1));
    json_put(&row, "samples", json_count(weights->self_samples));
    json_put(&row, "total_samples", json_count(weights->total_samples));
    if (scale->query->diff) {
        json_put(&row, "base_self", json_count(weights[1].self));
        json_put(&row, "base_self_pct", json_percent(share_of(rank, scale, 1, false), 1));
        json_put(&row, "base_total", json_count(weights[1].total));
        json_put(&row, "base_total_pct", json_percent(share_of(rank, scale, 1, true), 1));
        json_put(&row, "self_change_pct", json_percent(change_of(rank, scale, false), 1));
        json_put(&row, "total_change_pct", json_percent(change_of(rank, scale, true), 1));
    }
    return row;
}

/* Unless it is given, the base is as long as the window and ends where that begins. It is of the same track. */
static int add_base(const Inquiry *inquiry, const Extract *window, Ranking *ranking, Scale *scale, json_t **document) {
    Query query = *inquiry->query;
    Inquiry same = *inquiry;
    Range range = query.base;
    same.query = &query;
    if (window->track) {
        memcpy(query.selection.sampler, window->track->sampler, sizeof(query.selection.sampler));
        memcpy(query.selection.event, window->track->event, sizeof(query.selection.event));
    }
    if (range.to_ns == INT64_MAX)
        range.to_ns = window->served.from_ns;
    if (range.from_ns == INT64_MIN)
        range.from_ns = MAX(range.to_ns, 0) - (window->served.to_ns - window->served.from_ns);

    CLEANUP(extract_clear) Extract base = {0};
    int r = inquiry_extract(&same, range, LEDGER_STACKS, &base);
    if (r < 0)
        return r;
    scale->wholes[1] = (double)base.weight;
    json_put(document, "base", stacks_about(&same, &base));
    return ranking_add(ranking, &base, query.subject, 1);
}

int analyse_top(const Inquiry *inquiry) {
    const Query *query = inquiry->query;
    CLEANUP(extract_clear) Extract extract = {0};
    CLEANUP(ranking_clear) Ranking ranking = ranking_make();
    int r = inquiry_extract(inquiry, query->range, LEDGER_STACKS, &extract);
    if (r < 0)
        return r;

    json_auto_t *document = stacks_about(inquiry, &extract);
    Scale scale = {query, {(double)extract.weight}};
    r = ranking_add(&ranking, &extract, query->subject, 0);
    if (r == 0 && query->diff)
        r = add_base(inquiry, &extract, &ranking, &scale, &document);
    size_t shown = MIN(ranking.count, query->limit);
    if (r < 0 || (r = inquiry_check_size(inquiry, shown * ROW_BYTES)) < 0)
        return r;

    ranking_sort(&ranking, score, &scale);
    json_t *rows = json_array();
    for (size_t i = 0; i < shown; i++)
        json_push(&rows, make_row(dict_at(&ranking, i), &scale));
    json_put(&document, "by", json_string(subject_names[query->subject]));
    json_put(&document, "rows", rows);
    json_put(&document, "rows_left_out", json_count(ranking.count - shown));
    return inquiry_answer(inquiry, TAKE(document));
}
