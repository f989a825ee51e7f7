#include "export/samples.h"

typedef struct Recount {
    const Dict *actors;
    Dict *tallies;
} Recount;

static int count_row(void *userdata, const uint64_t *words) {
    const Recount *recount = userdata;
    const StackRow *row = (const StackRow *)words;
    const Actor *actor = dict_at(recount->actors, who_actor(row->who));
    return tallies_add(recount->tallies, actor->track, &(Tally){.samples = row->samples, .period = row->period});
}

/* A loss belongs to no task, so a filter leaves it as it is. */
static int survey(const Inquiry *inquiry, Range *served, Dict *tallies) {
    Archive *archive = inquiry->archive;
    const Query *query = inquiry->query;
    LOCKED(&archive->lock);
    int r = selection_survey(archive, &query->selection, query->range, served, tallies);
    if (r < 0 || !selection_filters(&query->selection))
        return r;
    DICT_FOREACH(TallyRow, row, *tallies)
        row->tally.samples = row->tally.period = 0;
    return selection_walk(archive, &query->selection, query->range, NULL, LEDGER_STACKS, count_row,
                          &(Recount){&archive->pool.actors, tallies});
}

static void add_member(json_t **object, const char *key, uint64_t count) {
    json_put(object, key, json_count((uint64_t)json_integer_value(json_object_get(*object, key)) + (uint128)count));
}

static void add_under(json_t **parent, const char *name, const Tally *tally, bool with_losses) {
    json_t *entry = json_object_get(*parent, name) ? json_incref(json_object_get(*parent, name)) : json_object();
    add_member(&entry, "samples", tally->samples);
    if (with_losses) {
        add_member(&entry, "lost", tally->lost);
        add_member(&entry, "throttled", tally->throttled);
    } else
        add_member(&entry, "period", tally->period);
    json_put(parent, name, entry);
}

static int compare_ranks(const void *a, const void *b) {
    return (int)((const TallyRow *)a)->track->rank - (int)((const TallyRow *)b)->track->rank;
}

int analyse_samples(const Inquiry *inquiry) {
    CLEANUP(tallies_clear) Dict tallies = DICT_OF(TallyRow, tally);
    Extract whole = {0};
    int r = survey(inquiry, &whole.served, &tallies);
    if (r == 0 && tallies.count == 0)
        r = inquiry_check_names(inquiry);
    if (r < 0)
        return r;
    dict_seal(&tallies);
    if (tallies.count > 0)
        qsort(tallies.rows, tallies.count, sizeof(TallyRow), compare_ranks);

    json_t *events = json_object(), *samplers = json_object();
    DICT_FOREACH(TallyRow, row, tallies) {
        tally_add(&whole.tally, &row->tally);
        if (row->tally.samples > 0)
            add_under(&events, row->track->event, &row->tally, false);
        if (row->track->sampler[0])
            add_under(&samplers, row->track->sampler, &row->tally, true);
    }
    json_t *document = inquiry_about(inquiry, &whole);
    json_object_del(document, "estimated_pct");
    json_put(&document, "samples", json_count(whole.tally.samples));
    json_put(&document, "events", events);
    json_put(&document, "samplers", samplers);
    return inquiry_answer(inquiry, document);
}
