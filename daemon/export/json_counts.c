#include "export/json_counts.h"

#include <math.h>

#include "common/cgroup_path.h"
#include "export/json_parts.h"
#include "export/probes.h"
#include "store/derived.h"

static void put_cgroup(json_t **row, Totals *totals, int32_t id) {
    char path[CGROUP_PATH_MAX];
    CgroupNames names;
    totals_row_name(totals, id, path);
    cgroup_path_names(path, &names);
    const char *const texts[][2] = {
        {"cgroup", path}, {"unit", names.unit}, {"pod_uid", names.pod_uid}, {"container_id", names.container_id}};
    for (size_t i = 0; i < ELEMENTS(texts); i++)
        if (texts[i][1][0])
            json_put(row, texts[i][0], json_text(texts[i][1]));
}

static void put_key(json_t **row, const RowKey *key, Totals *totals) {
    if (totals->kind == TARGET_CGROUPS)
        put_cgroup(row, totals, key->task);
    json_put_place(row, &key->place);
    if (totals->kind != TARGET_CGROUPS && key->task)
        json_put(row, totals->kind == TARGET_THREAD ? "thread" : "process", json_integer(key->task));
}

static void put_coverage(json_t **row, const Totals *totals, const Cell *cells, EventSet measured) {
    double lowest = measured ? 1 : 0, highest = 0;
    EVENT_SET_FOREACH(column, measured) {
        double coverage = cell_coverage(&cells[column]);
        lowest = MIN(lowest, coverage);
        highest = MAX(highest, coverage);
    }
    json_put(row, "coverage", json_ratio(lowest));
    if (highest - lowest < 1e-6)
        return;

    json_t *each = json_object();
    EVENT_SET_FOREACH(column, measured)
        json_put(&each, totals->labels[column].name, json_ratio(cell_coverage(&cells[column])));
    json_put(row, "event_coverage", each);
}

static void put_metrics(json_t **row, const Deriver *deriver, const RowKey *key, const Cell *cells) {
    json_t *metrics = json_object(), *withheld = NULL;
    bool withholds = false;
    VECTOR_FOREACH(derivation, deriver->list) {
        Derived derived = deriver_value(deriver, derivation, key, cells);
        if (!isnan(derived.value))
            json_put(&metrics, derivation->metric->name, json_real(derived.value));
        if (!derived.withheld)
            continue;
        withheld = withholds ? withheld : json_object();
        withholds = true;
        json_put(&withheld, derivation->metric->name, json_text(derived.withheld));
    }
    json_put(row, "metrics", metrics);
    if (withholds)
        json_put(row, "withheld", withheld);
}

static json_t *make_row(Totals *totals, const Deriver *deriver, const RowKey *key, const Cell *cells,
                        EventSet measured) {
    json_t *row = json_object(), *counts = json_object();
    EventSet scaled = 0;
    put_key(&row, key, totals);
    put_coverage(&row, totals, cells, measured);
    EVENT_SET_FOREACH(column, measured) {
        json_put(&counts, totals->labels[column].name, json_count(cells[column].count));
        scaled |= totals->labels[column].scale != 1 ? BIT(column) : 0;
    }
    json_put(&row, "counts", counts);

    if (scaled) {
        json_t *values = json_object();
        EVENT_SET_FOREACH(column, scaled)
            json_put(&values, totals->labels[column].name,
                     json_real((double)cells[column].count * totals->labels[column].scale));
        json_put(&row, "scaled", values);
    }
    put_metrics(&row, deriver, key, cells);
    return row;
}

static json_t *make_rows(const Sheet *sheet, Span span, const Query *query, const Roster *roster) {
    CLEANUP(rows_clear) Rows sums = {0};
    CLEANUP(deriver_clear) Deriver deriver = {0};
    if (rows_roll_up(&sheet->rows, query->by, &sums) < 0 ||
        deriver_init(&deriver, roster, sheet, span, query->sees_all) < 0)
        return NULL;

    json_t *rows = json_array();
    for (size_t i = 0; i < sums.keys.count; i++) {
        const Cell *cells = rows_cells(&sums, i);
        EventSet measured = 0;
        bool due = false;
        for (size_t column = 0; column < sums.width; column++) {
            measured |= cell_is_measured(&cells[column]) ? BIT(column) : 0;
            due |= cells[column].enabled_ns > 0;
        }
        if (measured || due)
            json_push(&rows, make_row(sheet->totals, &deriver, &sums.keys.items[i], cells, measured));
    }
    return rows;
}

static void put_units(json_t **units, const Totals *totals) {
    for (const EventLabel *label = totals->labels; label < totals->labels + totals->column_count; label++) {
        if (!label->unit[0] && label->scale == 1 && !label->level)
            continue;
        json_t *unit = json_object();
        if (label->unit[0])
            json_put(&unit, "unit", json_text(label->unit));
        if (label->scale != 1)
            json_put(&unit, "scale", json_real(label->scale));
        if (label->level)
            json_put(&unit, "level", json_true());
        json_put(units, label->name, unit);
    }
}

json_t *json_counts(const Frame *frame, const Query *query, const Backend *backend) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(backend->store);
    json_t *document = json_identity(backend->host), *gaps = json_array(), *units = json_object(),
           *groups = json_object();
    json_t *probes = json_object();
    for (unsigned bit = 0; gap_name(bit); bit++)
        if (frame->span.gaps & BIT(bit))
            json_push(&gaps, json_string(gap_name(bit)));

    VECTOR_FOREACH(sheet, frame->sheets)
        if (query_wants_group(query, sheet->totals) && sheet->totals->kind == TARGET_PROBE)
            json_put(&probes, sheet->totals->name, probe_json_counts(sheet));
        else if (query_wants_group(query, sheet->totals)) {
            put_units(&units, sheet->totals);
            json_put(&groups, sheet->totals->name,
                     json_pack("{ss so}", "state", state_name(sheet->state), "rows",
                               make_rows(sheet, frame->span, query, roster)));
        }

    json_put(&document, "start", json_seconds(frame->span.start_ns));
    json_put(&document, "end", json_seconds(frame->span.end_ns));
    json_put(&document, "by", json_string(roll_up_name(query->by)));
    json_put(&document, "gaps", gaps);
    json_put(&document, "units", units);
    json_put(&document, "groups", groups);
    json_put(&document, "probes", probes);
    return document;
}
