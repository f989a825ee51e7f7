#include "cli/units_table.h"

#include <stdio.h>

#include "cli/format.h"
#include "cli/member.h"
#include "cli/table.h"

bool units_wanted(const Options *options) {
    return option_given(options, OPTION_BY) && streq(options->values[OPTION_BY], "unit");
}

static const json_t *value_of(const json_t *row, const char *name) {
    const json_t *count = member_in(row, "counts", name);
    return count ? count : member_in(row, "metrics", name);
}

static int compare_rows(const void *a, const void *b, void *event) {
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    double difference = json_number_value(value_of(right, event)) - json_number_value(value_of(left, event));
    return difference != 0 ? (difference > 0) - (difference < 0)
                           : strcmp(member_text(left, "cgroup"), member_text(right, "cgroup"));
}

static void add_row(Table *table, const json_t *row, json_t *events) {
    const char *event;
    json_t *unused;
    json_object_foreach(events, event, unused)
        table_add(table, member_in(row, "counts", event) ? format_count(value_of(row, event)).text
                         : value_of(row, event)          ? format_metric(json_number_value(value_of(row, event))).text
                                                         : "-");
    table_add(table, format_percent(member_number(row, "coverage")).text);
    table_add(table, format_plain(json_object_get(row, "socket")).text);
    table_add(table, member_text(row, member_text(row, "unit")[0] ? "unit" : "cgroup"));
}

static int print_group(const char *name, const json_t *rows, const json_t *metrics, const Options *options) {
    size_t count = json_array_size(rows), width = 0;
    CLEANUP(freep) json_t **sorted = calloc(count, sizeof(json_t *));
    json_auto_t *events = json_object();
    if (!sorted || !events)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < count; i++)
        json_object_update_missing(events, json_object_get(sorted[i] = json_array_get(rows, i), "counts"));
    for (size_t i = 0; i < count; i++)
        json_object_update_missing(events, json_object_get(sorted[i], "metrics"));

    Column columns[TABLE_COLUMNS_MAX + 1] = {0};
    const char *event;
    json_t *unused;
    if (json_object_size(events) > TABLE_COLUMNS_MAX - 3)
        return COMPLAIN(EXIT_FAILED, "group %s has too many events for a table", name);
    json_object_foreach(events, event, unused)
        columns[width++] = (Column){.title = event, .right_aligned = true};
    const char *order = option_given(options, OPTION_SORT) ? options->values[OPTION_SORT]
                        : width                            ? columns[0].title
                                                           : "";
    if (width > 0 && !json_object_get(events, order) && !json_object_get(metrics, order))
        return COMPLAIN(EXIT_FAILED, "group %s has no count or metric \"%s\" to sort by; its first is %s", name, order,
                        columns[0].title);
    columns[width++] = (Column){.title = "COVERAGE", .right_aligned = true};
    columns[width++] = (Column){.title = "SOCKET", .right_aligned = true};
    columns[width] = (Column){.title = "UNIT"};
    qsort_r(sorted, count, sizeof(json_t *), compare_rows, (void *)order);

    CLEANUP(table_clear) Table table = {.columns = columns};
    for (size_t i = 0; i < count; i++)
        add_row(&table, sorted[i], events);
    putchar('\n');
    print_line(STYLE_BOLD, "%s", name);
    return table_print(&table);
}

int units_print(const json_t *counts, const json_t *status, const Options *options) {
    const char *name;
    json_t *group;
    bool any = false;
    int r = EXIT_OK;
    json_object_foreach(json_object_get(counts, "groups"), name, group) {
        const json_t *rows = json_object_get(group, "rows");
        if (r != EXIT_OK || !json_object_get(json_array_get(rows, 0), "cgroup"))
            continue;
        any = true;
        r = print_group(name, rows, json_object_get(member_in(status, "groups", name), "metrics"), options);
    }
    return any || !units_wanted(options)
               ? r
               : COMPLAIN(EXIT_OK, "no group with Cgroups= has counts here; see perfstatctl status");
}
