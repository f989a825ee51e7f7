#include "export/row_labels.h"

#include "common/cgroup_path.h"
#include "export/exposition.h"

void labels_of_place(Buffer *out, char *separator, const Place *place) {
    static const char *const names[] = {"cpu", "socket", "die", "core", "numa_node"};
    const int32_t values[] = {place->cpu, place->socket, place->die, place->core, place->node};
    for (size_t i = 0; i < ELEMENTS(values); i++)
        if (values[i] != PLACE_NONE)
            exposition_number_label(out, separator, names[i], (unsigned)values[i]);
    if (place->core_type)
        exposition_label(out, separator, "core_type", place_name(place->core_type));
    if (place->box)
        exposition_label(out, separator, "pmu", place_name(place->box));
}

static void labels_of_cgroup(Buffer *out, char *separator, Totals *totals, int32_t id) {
    char path[CGROUP_PATH_MAX];
    CgroupNames names;
    totals_row_name(totals, id, path);
    cgroup_path_names(path, &names);
    const char *const labels[][2] = {
        {"cgroup", path}, {"unit", names.unit}, {"pod_uid", names.pod_uid}, {"container_id", names.container_id}};
    for (size_t i = 0; i < ELEMENTS(labels); i++)
        if (labels[i][1][0])
            exposition_label(out, separator, labels[i][0], labels[i][1]);
}

int labels_of_rows(Buffer *out, Totals *totals, const RowKey *keys, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char separator = '{';
        exposition_label(out, &separator, "group", totals->name);
        if (totals->kind == TARGET_CGROUPS)
            labels_of_cgroup(out, &separator, totals, keys[i].task);
        labels_of_place(out, &separator, &keys[i].place);
        buffer_add_char(out, '\0');
    }
    return buffer_status(out);
}
