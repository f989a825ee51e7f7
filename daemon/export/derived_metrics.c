#include "export/derived_metrics.h"

#include <math.h>

#include "common/text.h"
#include "export/exposition.h"
#include "export/row_labels.h"
#include "store/derived.h"

typedef struct Table {
    Deriver deriver;
    Rows rows;
    Buffer labels;
} Table;

typedef VECTOR(Table) Tables;

static void tables_clear(Tables *tables) {
    VECTOR_FOREACH(table, *tables) {
        deriver_clear(&table->deriver);
        rows_clear(&table->rows);
        buffer_clear(&table->labels);
    }
    VECTOR_CLEAR(*tables);
}

static int add_table(Tables *tables, const Roster *roster, const Sheet *sheet, Span span, RollUp by) {
    const GroupStatus *group = roster_find_section(roster, sheet->totals);
    if (!group || !group->totals->published)
        return 0;
    if (!VECTOR_PUSH(*tables, (Table){0}))
        return -ENOMEM;
    Table *table = &tables->items[tables->count - 1];
    int r = deriver_init(&table->deriver, roster, sheet, span, false);
    if (r < 0 || table->deriver.list.count == 0)
        return r;
    if (sheet->totals->kind == TARGET_CGROUPS)
        by = group->target.split_sockets ? BY_SOCKET : BY_GLOBAL;
    r = rows_roll_up(&sheet->rows, by, &table->rows);
    if (r == 0 && table->rows.keys.count * roster->metrics->list.count > roster->max_series)
        r = rows_roll_up(&sheet->rows, BY_GLOBAL, &table->rows);
    return r < 0 ? r : labels_of_rows(&table->labels, sheet->totals, table->rows.keys.items, table->rows.keys.count);
}

static const Derivation *find_alike(const Table *table, const Table *first, const Metric *metric) {
    VECTOR_FOREACH(derivation, table->deriver.list)
        if (streq(derivation->metric->family, metric->family) &&
            streq(target_family_prefix(table->deriver.kind), target_family_prefix(first->deriver.kind)))
            return derivation;
    return NULL;
}

static void write_family(Buffer *out, const Tables *tables, const Table *first, const Metric *metric) {
    char name[FAMILY_NAME_MAX];
    bool headed = false;
    TEXT_FORMAT(name, "%s_metric_%s", target_family_prefix(first->deriver.kind), metric->family);
    VECTOR_FOREACH(table, *tables) {
        const Derivation *derivation = find_alike(table, first, metric);
        if (derivation && table < first)
            return;
        const char *labels = table->labels.data;
        for (size_t row = 0; derivation && row < table->rows.keys.count; row++, labels += strlen(labels) + 1) {
            double value =
                deriver_value(&table->deriver, derivation, &table->rows.keys.items[row], rows_cells(&table->rows, row))
                    .value;
            if (isnan(value))
                continue;
            if (!headed)
                exposition_header(out, name, "gauge", "In the last interval, metric ", metric->name);
            headed = true;
            buffer_addf(out, "%s%s} %.10g\n", name, labels, value);
        }
    }
}

static void write_host(Buffer *out, const Roster *roster) {
    exposition_single(out, "perfstatd_host_cpus", "gauge", "CPUs online", roster->headcount.cpus, 1);
    exposition_single(out, "perfstatd_host_cores", "gauge", "Cores online", roster->headcount.cores, 1);
    exposition_single(out, "perfstatd_host_sockets", "gauge", "Sockets online", roster->headcount.sockets, 1);
    exposition_header(out, "perfstatd_metric_info", "gauge", "The formula that a metric has here", NULL);
    VECTOR_FOREACH(metric, roster->metrics->list)
        if (metric->published && roster_find(roster, metric->group)->totals->published)
            buffer_addf(out, "perfstatd_metric_info{metric=\"%s\",group=\"%s\",formula=\"%s\"} 1\n", metric->family,
                        metric->group, metric->checksum);
}

int derived_metrics_write(Buffer *out, Store *store, const Roster *roster, RollUp by) {
    CLEANUP(frame_clear) Frame frame = {0};
    CLEANUP(tables_clear) Tables tables = {0};
    if (!roster->metrics || roster->metrics->list.count == 0)
        return 0;
    int r = store_last_interval(store, RANGE_ALL, &frame);
    VECTOR_FOREACH(sheet, frame.sheets)
        r = r < 0 ? r : add_table(&tables, roster, sheet, frame.span, by);
    if (r < 0)
        return r;
    VECTOR_FOREACH(table, tables)
        VECTOR_FOREACH(derivation, table->deriver.list)
            write_family(out, &tables, table, derivation->metric);
    write_host(out, roster);
    return 0;
}
