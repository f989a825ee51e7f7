#include "export/cgroup_metrics.h"

#include "export/exposition.h"
#include "export/row_labels.h"

/* A group's rows as they are shown, with their labels written once for all families. */
typedef struct Series {
    Totals *totals;
    Rows rows;
    Buffer labels; /* one text for each row */
} Series;

typedef VECTOR(Series) SeriesList;

static void series_list_clear(SeriesList *list) {
    VECTOR_FOREACH(series, *list) {
        rows_clear(&series->rows);
        buffer_clear(&series->labels);
    }
    VECTOR_CLEAR(*list);
}

static int list_series(SeriesList *list, const Roster *roster, const Frame *totals) {
    for (size_t i = 0; i < roster->groups.count; i++) {
        const GroupStatus *group = &roster->groups.items[i];
        if (group->totals->kind != TARGET_CGROUPS || !group->totals->published)
            continue;
        if (!VECTOR_PUSH(*list, (Series){.totals = group->totals}))
            return -ENOMEM;
        Series *series = &list->items[list->count - 1];
        if (rows_roll_up(&totals->sheets.items[i].rows, group->target.split_sockets ? BY_SOCKET : BY_GLOBAL,
                         &series->rows) < 0)
            return -ENOMEM;
        if (labels_of_rows(&series->labels, group->totals, series->rows.keys.items, series->rows.keys.count) < 0)
            return -ENOMEM;
    }
    return 0;
}

static Family family_at(const Series *series, size_t column) {
    Family family;
    family_of(&series->totals->labels[column], target_family_prefix(TARGET_CGROUPS), &family);
    return family;
}

static ssize_t column_of(const Series *series, const Family *family) {
    for (size_t column = 0; column < series->totals->column_count; column++)
        if (streq(family_at(series, column).name, family->name))
            return (ssize_t)column;
    return -1;
}

static void write_family(Buffer *out, const SeriesList *list, const Series *first, size_t first_column) {
    Family family = family_at(first, first_column);
    bool headed = false;
    VECTOR_FOREACH(series, *list) {
        ssize_t column = column_of(series, &family);
        if (column >= 0 && series < first)
            return;
        const char *labels = series->labels.data;
        for (size_t row = 0; column >= 0 && row < series->rows.keys.count; row++, labels += strlen(labels) + 1) {
            const Cell *cell = &rows_cells(&series->rows, row)[column];
            if (!cell_is_measured(cell) || cell->flags != CELL_LIVE)
                continue;
            if (!headed)
                exposition_header(out, family.name, "counter", "Event ", first->totals->labels[first_column].canonical);
            headed = true;
            buffer_add_text(out, family.name);
            buffer_add_text(out, labels);
            exposition_value(out, ',', cell->count, family.factor);
        }
    }
}

int cgroup_metrics_write(Buffer *out, const Roster *roster, const Frame *totals) {
    CLEANUP(series_list_clear) SeriesList list = {0};
    int r = list_series(&list, roster, totals);
    if (r < 0 || list.count == 0)
        return r;
    VECTOR_FOREACH(series, list)
        for (size_t column = 0; column < series->totals->column_count; column++)
            write_family(out, &list, series, column);

    const char *name = "perfstatd_cgroups_folded_total";
    exposition_header(out, name, "counter", "Times that a cgroup found no room, and counted as other", NULL);
    VECTOR_FOREACH(series, list) {
        char separator = '{';
        buffer_add_text(out, name);
        exposition_label(out, &separator, "group", series->totals->name);
        exposition_value(out, separator, series->totals->folded_cgroups, 1);
    }
    return 0;
}
