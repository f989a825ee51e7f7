#include "export/metrics.h"

#include "export/cgroup_metrics.h"
#include "export/derived_metrics.h"
#include "export/exposition.h"
#include "export/probes.h"
#include "export/row_labels.h"
#include "export/sample_metrics.h"
#include "export/self_metrics.h"

typedef struct Scrape {
    Buffer *out;
    const Roster *roster;
    const Frame *totals;
    Rows *sums;
    TimesList *times;
    RollUp by;
    size_t family_count; /* the first so many fit under MaxSeries= */
} Scrape;

/* A flat counter would read as a rate of zero, so a series that nothing feeds is left out. */
static bool is_shown(const Cell *cell) {
    return cell_is_measured(cell) && cell->flags != CELL_BLIND;
}

static bool has_times(const Cell *cell) {
    return cell->reads > 0 || cell->enabled_ns > 0;
}

static int sum_feeds(const Scrape *scrape, const FamilyFeeds *family, RollUp by) {
    rows_reset(scrape->sums, 1);
    VECTOR_FOREACH(feed, family->feeds) {
        /* A task family has a series for each group, which the key stands in for. */
        RowKey key = family->for_task ? (RowKey){.task = (int32_t)feed->group} : row_key_roll_up(feed->key, by);
        Cell *sum = rows_find(scrape->sums, &key), cell = feed_value(feed, scrape->totals);
        if (!sum)
            return -ENOMEM;
        if (family->level && cell.flags != CELL_LIVE)
            cell = (Cell){.running_ns = cell.running_ns, .enabled_ns = cell.enabled_ns, .flags = CELL_BLIND};
        cell_add(sum, &cell);
    }
    return 0;
}

static ssize_t count_series(const Scrape *scrape, const FamilyFeeds *family, RollUp by) {
    ssize_t count = 0, timed = 0;
    if (sum_feeds(scrape, family, by) < 0)
        return -ENOMEM;
    for (size_t row = 0; row < scrape->sums->keys.count; row++) {
        count += is_shown(rows_cells(scrape->sums, row));
        timed += has_times(rows_cells(scrape->sums, row));
    }
    return count + 2 * (family->for_task ? timed : MIN(timed, 1));
}

/* Coarsens the roll-up, and at last leaves families out, until the series fit. Gives how many that saved. */
static ssize_t fit_series(Scrape *scrape) {
    const Families *families = &scrape->roster->families;
    size_t most = 0, limit = scrape->roster->max_series, asked = 0;
    VECTOR_FOREACH(family, *families)
        most += family->for_task ? 3 * family->feeds.count : family->feeds.count + 2;
    scrape->family_count = families->count;
    if (most <= limit)
        return 0;

    for (;; scrape->by = scrape->by == BY_PMU ? BY_SOCKET : scrape->by == BY_SOCKET ? BY_GLOBAL : scrape->by + 1) {
        size_t total = 0, fitting = 0;
        for (size_t i = 0; i < families->count; i++) {
            ssize_t count = count_series(scrape, &families->items[i], scrape->by);
            if (count < 0)
                return count;
            total += (size_t)count;
            if (total <= limit) {
                fitting = total;
                scrape->family_count = i + 1;
            } else if (i == 0)
                scrape->family_count = 0;
        }
        asked = MAX(asked, total);
        if (total <= limit || scrape->by == BY_GLOBAL)
            return (ssize_t)(asked - fitting);
    }
}

static void write_labels(const Scrape *scrape, const FamilyFeeds *family, const RowKey *key, char *separator) {
    if (family->for_task)
        exposition_label(scrape->out, separator, "group", scrape->roster->groups.items[key->task].totals->name);
    else
        labels_of_place(scrape->out, separator, &key->place);
}

/* The times of a host family are given for the whole host, and those of a task family for each group. */
static int note_times(const Scrape *scrape, const FamilyFeeds *family, const RowKey *key, const Cell *cell) {
    TimesList *list = scrape->times;
    if (!has_times(cell))
        return 0;
    if ((family->for_task || list->count == 0 || list->items[list->count - 1].family != family) &&
        !VECTOR_PUSH(*list, (Times){.family = family, .key = {PLACE_HOST, key->task}}))
        return -ENOMEM;
    list->items[list->count - 1].running_ns += cell->running_ns;
    list->items[list->count - 1].enabled_ns += cell->enabled_ns;
    return 0;
}

static int write_family(const Scrape *scrape, const FamilyFeeds *family) {
    int r = sum_feeds(scrape, family, scrape->by);
    size_t name_length = strlen(family->family.name);
    bool headed = false;
    for (size_t row = 0; r == 0 && row < scrape->sums->keys.count; row++) {
        const RowKey *key = &scrape->sums->keys.items[row];
        const Cell *cell = rows_cells(scrape->sums, row);
        r = note_times(scrape, family, key, cell);
        if (!is_shown(cell))
            continue;
        if (!headed)
            exposition_header(scrape->out, family->family.name, family->level ? "gauge" : "counter", "Event ",
                              family->event);
        headed = true;

        char separator = '{';
        buffer_add(scrape->out, family->family.name, name_length);
        write_labels(scrape, family, key, &separator);
        exposition_value(scrape->out, separator, cell->count, family->family.factor);
    }
    return r;
}

static void write_times(const Scrape *scrape, const char *name, bool for_task, bool running) {
    bool headed = false;
    VECTOR_FOREACH(times, *scrape->times) {
        if (times->family->for_task != for_task)
            continue;
        if (!headed)
            exposition_header(scrape->out, name, "counter",
                              running ? "Time counted" : "Time that should have been counted", NULL);
        headed = true;

        char separator = '{';
        buffer_add_text(scrape->out, name);
        write_labels(scrape, times->family, &times->key, &separator);
        exposition_label(scrape->out, &separator, "event", times->family->event);
        exposition_value(scrape->out, separator, running ? times->running_ns : times->enabled_ns, 1e-9);
    }
}

int metrics_write(Buffer *out, const Backend *backend, const Roster *roster, const RollUp *by, Scratch *scratch) {

    Scrape scrape = {.out = out,
                     .roster = roster,
                     .totals = &scratch->totals,
                     .sums = &scratch->sums,
                     .times = &scratch->times,
                     .by = by ? *by : roster->metrics_by};

    scratch->times.count = 0;
    int r = store_copy_totals(roster, &scratch->totals);
    ssize_t dropped = r < 0 ? r : fit_series(&scrape);
    if (dropped < 0)
        return (int)dropped;

    for (size_t i = 0; r == 0 && i < scrape.family_count; i++)
        r = write_family(&scrape, &roster->families.items[i]);
    write_times(&scrape, "perf_event_running_seconds_total", false, true);
    write_times(&scrape, "perf_event_enabled_seconds_total", false, false);
    write_times(&scrape, "perf_process_event_running_seconds_total", true, true);
    write_times(&scrape, "perf_process_event_enabled_seconds_total", true, false);
    if (r == 0)
        r = cgroup_metrics_write(out, roster, &scratch->totals);
    if (r == 0)
        r = derived_metrics_write(out, backend->store, roster, scrape.by);
    probe_metrics_write(out, &scratch->totals);
    sample_metrics_write(out, backend, roster);
    self_metrics_write(out, backend, roster, scrape.by, (size_t)dropped);
    return r < 0 ? r : buffer_status(out);
}

void scratch_clear(Scratch *scratch) {
    frame_clear(&scratch->totals);
    rows_clear(&scratch->sums);
    VECTOR_CLEAR(scratch->times);
}
