#include "export/probes.h"

#include "common/text.h"
#include "export/exposition.h"
#include "export/json_parts.h"

typedef char Bound[24];

static const Cell *whole_of(const Sheet *sheet) {
    VECTOR_FOREACH(key, sheet->rows.keys)
        if (key->task == 0)
            return rows_cells(&sheet->rows, (size_t)(key - sheet->rows.keys.items));
    return NULL;
}

static uint128 kept_in(const Sheet *sheet, const RowKey *key) {
    return rows_cells(&sheet->rows, (size_t)(key - sheet->rows.keys.items))[COLUMN_KEPT].count;
}

static void fill_buckets(const Sheet *sheet, uint128 buckets[static BUCKET_COUNT]) {
    VECTOR_FOREACH(key, sheet->rows.keys)
        if (key->task > 0)
            buckets[key->task - 1] = kept_in(sheet, key);
}

static const char *bound_of(size_t bucket, Bound bound) {
    text_format(bound, sizeof(Bound), "%lld",
                bucket < BUCKET_ONE ? (long long)bucket - 1 : 1LL << (bucket - BUCKET_ONE));
    return bucket == BUCKET_COUNT - 1 ? "+Inf" : bound;
}

static const char *value_of(const Sheet *sheet, const RowKey *key, char name[static CGROUP_PATH_MAX]) {
    totals_row_name(sheet->totals, key->task, name);
    return key->task == 1 ? PROBE_OTHER_VALUES : name;
}

static json_t *make_buckets(const Sheet *sheet) {
    uint128 buckets[BUCKET_COUNT] = {0};
    json_t *object = json_object();
    fill_buckets(sheet, buckets);
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        if (buckets[i] > 0)
            json_put(&object, bound_of(i, (Bound){0}), json_count(buckets[i]));
    return object;
}

static int compare_most_first(const void *a, const void *b, void *sheet) {
    uint128 left = kept_in(sheet, *(const RowKey *const *)a), right = kept_in(sheet, *(const RowKey *const *)b);
    return (left < right) - (left > right);
}

static json_t *make_values(const Sheet *sheet) {
    CLEANUP(freep) const RowKey **keys = calloc(sheet->rows.keys.count + 1, sizeof(const RowKey *));
    size_t count = 0;
    if (!keys)
        return NULL;
    VECTOR_FOREACH(key, sheet->rows.keys)
        if (key->task > 0 && kept_in(sheet, key) > 0)
            keys[count++] = key;
    qsort_r(keys, count, sizeof(const RowKey *), compare_most_first, (void *)sheet);

    json_t *object = json_object();
    char name[CGROUP_PATH_MAX];
    for (size_t i = 0; i < count; i++)
        json_put(&object, value_of(sheet, keys[i], name), json_count(kept_in(sheet, keys[i])));
    return object;
}

json_t *probe_json_counts(const Sheet *sheet) {
    const ProbeLabel *label = &sheet->totals->probe;
    const Cell *whole = whole_of(sheet);
    json_t *probe = json_pack("{ss}", "state", state_name(sheet->state));
    if (whole && whole->enabled_ns > 0)
        json_put(&probe, "coverage", json_ratio(cell_coverage(whole)));
    if (!whole || !cell_is_measured(whole))
        return probe;
    json_put(&probe, "hits", json_count(whole[COLUMN_HITS].count));
    json_put(&probe, "kept", json_count(whole[COLUMN_KEPT].count));
    if (label->breakdown)
        json_put(&probe, "field", json_text(label->field));
    if (label->breakdown == BREAKDOWN_VALUES)
        json_put(&probe, "values", make_values(sheet));
    if (label->breakdown == BREAKDOWN_HISTOGRAM) {
        json_put(&probe, "sum", json_count(whole[COLUMN_SUM].count));
        json_put(&probe, "buckets", make_buckets(sheet));
    }
    return probe;
}

json_t *probe_json_status(const GroupStatus *status) {
    json_t *probe = json_pack("{ss so ss}", "state", state_name(status->state), "target", json_target(&status->target),
                              "tracepoint", status->totals->probe.tracepoint);
    if (!status->totals->published)
        json_put(&probe, "publish", json_false());
    json_put_problem(&probe, &status->problem);
    return probe;
}

/* Without `label`, the series has the probe's name alone. */
static void write_series(Buffer *out, const char *name, const char *suffix, const Totals *totals, const char *label,
                         const char *value, uint128 count) {
    char separator = '{';
    buffer_add_text(out, name);
    buffer_add_text(out, suffix);
    exposition_label(out, &separator, "probe", totals->name);
    if (label)
        exposition_label(out, &separator, "field", totals->probe.field);
    if (label && value)
        exposition_label(out, &separator, label, value);
    exposition_value(out, separator, count, 1);
}

static void write_hits(Buffer *out, const char *name, const Sheet *sheet) {
    write_series(out, name, "", sheet->totals, NULL, NULL, whole_of(sheet)[COLUMN_HITS].count);
}

static void write_kept(Buffer *out, const char *name, const Sheet *sheet) {
    write_series(out, name, "", sheet->totals, NULL, NULL, whole_of(sheet)[COLUMN_KEPT].count);
}

static void write_values(Buffer *out, const char *name, const Sheet *sheet) {
    char value[CGROUP_PATH_MAX];
    VECTOR_FOREACH(key, sheet->rows.keys)
        if (key->task > 0)
            write_series(out, name, "", sheet->totals, "value", value_of(sheet, key, value), kept_in(sheet, key));
}

static void write_histogram(Buffer *out, const char *name, const Sheet *sheet) {
    uint128 buckets[BUCKET_COUNT] = {0}, count = 0;
    fill_buckets(sheet, buckets);
    for (size_t i = sheet->totals->probe.is_signed ? BUCKET_NEGATIVE : BUCKET_ZERO; i < BUCKET_COUNT; i++)
        write_series(out, name, "_bucket", sheet->totals, "le", bound_of(i, (Bound){0}), count += buckets[i]);
    write_series(out, name, "_sum", sheet->totals, "", NULL, whole_of(sheet)[COLUMN_SUM].count);
    write_series(out, name, "_count", sheet->totals, "", NULL, count);
}

void probe_metrics_write(Buffer *out, const Frame *totals) {
    static const struct {
        const char *name, *type, *help;
        Breakdown needs;
        void (*write)(Buffer *out, const char *name, const Sheet *sheet);
    } families[] = {
        {"perf_probe_hits_total", "counter", "Hits of a probe's tracepoint in its target", BREAKDOWN_NONE, write_hits},
        {"perf_probe_kept_total", "counter", "Hits that passed Filter= and Every=", BREAKDOWN_NONE, write_kept},
        {"perf_probe_values_total", "counter", "Kept hits by a field's value", BREAKDOWN_VALUES, write_values},
        {"perf_probe_field", "histogram", "A field of the kept hits", BREAKDOWN_HISTOGRAM, write_histogram},
    };
    for (size_t i = 0; i < ELEMENTS(families); i++) {
        bool headed = false;
        VECTOR_FOREACH(sheet, totals->sheets) {
            const Totals *probe = sheet->totals;
            if (probe->kind != TARGET_PROBE || !probe->published ||
                (sheet->state != STATE_COUNTING && sheet->state != STATE_EXITED) ||
                (families[i].needs && families[i].needs != probe->probe.breakdown))
                continue;
            if (!headed)
                exposition_header(out, families[i].name, families[i].type, families[i].help, NULL);
            headed = true;
            families[i].write(out, families[i].name, sheet);
        }
    }
}
