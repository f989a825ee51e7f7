#include "count/totals.h"

#include "common/text.h"

Totals *totals_new(const GroupPlan *group) {
    static uint64_t lineages;
    Totals *totals = calloc(1, sizeof(*totals) + group->events.count * sizeof(EventLabel));
    if (!totals)
        return NULL;
    atomic_init(&totals->references, 1);
    pthread_mutex_init(&totals->lock, NULL);
    TEXT_COPY(totals->name, group->name);
    totals->kind = group->target.kind;
    totals->published = group->publish;
    totals->lineage = ++lineages;
    totals->coverage = -1;
    totals->row_names = DICT_OF(RowName, path);
    totals->labels = (EventLabel *)(totals + 1);
    VECTOR_FOREACH(event, group->events) {
        totals->levels |= event->label.level ? BIT(totals->column_count) : 0;
        totals->labels[totals->column_count++] = event->label;
    }
    return totals;
}

Totals *totals_ref(Totals *totals) {
    atomic_fetch_add(&totals->references, 1);
    return totals;
}

Totals *totals_unref(Totals *totals) {
    if (totals && atomic_fetch_sub(&totals->references, 1) == 1) {
        totals_unref(totals->predecessor);
        DICT_FOREACH(RowName, name, totals->row_names)
            free(name->path);
        dict_clear(&totals->row_names);
        VECTOR_CLEAR(totals->keys);
        VECTOR_CLEAR(totals->cells);
        pthread_mutex_destroy(&totals->lock);
        free(totals);
    }
    return NULL;
}

int row_key_compare(const RowKey *a, const RowKey *b) {
    return a->task != b->task ? a->task - b->task : place_compare(&a->place, &b->place);
}

ssize_t totals_row(Totals *totals, RowKey key) {
    LOCKED(&totals->lock);
    return totals_find_row(totals, key);
}

ssize_t totals_find_row(Totals *totals, RowKey key) {
    VECTOR_FOREACH(known, totals->keys)
        if (row_key_compare(known, &key) == 0)
            return known - totals->keys.items;
    return totals_append_row(totals, key);
}

void totals_row_name(Totals *totals, int32_t id, char path[static CGROUP_PATH_MAX]) {
    LOCKED(&totals->lock);
    const RowName *name = dict_find(&totals->row_names, &(uint64_t){(uint64_t)id});
    text_format(path, CGROUP_PATH_MAX, "%s", name && name->path ? name->path : "gone");
}

ssize_t totals_append_row(Totals *totals, RowKey key) {
    size_t row = totals->keys.count, width = PLANE_COUNT * totals->column_count;
    if (!VECTOR_RESERVE(totals->cells, (row + 1) * width) || !VECTOR_PUSH(totals->keys, key))
        return -ENOMEM;
    memset(totals_cells(totals, row, PLANE_NOW), 0, width * sizeof(Cell));
    totals->cells.count += width;
    return (ssize_t)row;
}

int totals_succeed(Totals *totals, const GroupPlan *group, Totals *older, const GroupPlan *older_group) {
    VECTOR_FOREACH(key, older->keys)
        if (totals_row(totals, *key) < 0)
            return -ENOMEM;
    memset(totals->inherited_columns, -1, sizeof(totals->inherited_columns));
    for (size_t column = 0; column < totals->column_count; column++)
        for (size_t old = 0; old < older->column_count; old++)
            if (event_equal(&group->events.items[column], &older_group->events.items[old]))
                totals->inherited_columns[column] = (int8_t)old;
    totals->lineage = older->lineage;
    totals->predecessor = totals_ref(older);
    return 0;
}

void totals_inherit(Totals *totals, Plane plane) {
    const Totals *older = totals->predecessor;
    LOCKED(&totals->lock);
    for (size_t row = 0; older && row < older->keys.count; row++)
        for (size_t column = 0; column < totals->column_count; column++)
            if (totals->inherited_columns[column] >= 0)
                cell_add(&totals_cells(totals, row, plane)[column],
                         &totals_cells(older, row, plane)[totals->inherited_columns[column]]);
}

double totals_coverage(Totals *totals) {
    LOCKED(&totals->lock);
    return totals->coverage;
}
