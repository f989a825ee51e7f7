#include "cli/counts_table.h"

#include <stdio.h>

#include "cli/member.h"
#include "common/text.h"

static const char *const place_keys[] = {"cpu", "socket", "die", "core", "node", "process", "thread"};

static const Column aligned_columns[] = {
    {.title = "TIME", .right_aligned = true, .least_width = 8},
    {.title = "GROUP"},
    {.title = "WHERE"},
    {.title = "COUNT", .right_aligned = true, .least_width = 15},
    {.title = "UNIT"},
    {.title = "EVENT"},
    {.title = "COVERAGE", .right_aligned = true},
    {.title = "NOTE", .least_width = 24},
    {0},
};

static const Column csv_columns[] = {
    {.title = "start"},
    {.title = "end"},
    {.title = "group"},
    {.title = "state"},
    {.title = "cpu"},
    {.title = "socket"},
    {.title = "die"},
    {.title = "core"},
    {.title = "node"},
    {.title = "process"},
    {.title = "thread"},
    {.title = "event"},
    {.title = "count"},
    {.title = "scaled"},
    {.title = "unit"},
    {.title = "coverage"},
    {.title = "gaps"},
    {.title = "cgroup"},
    {.title = "core_type"},
    {.title = "pmu"},
    {.title = "metric"},
    {.title = "value"},
    {0},
};

/* What the lines of one group in one document share. */
typedef struct GroupLines {
    Table *table;
    const json_t *document;
    const char *time;
    const char *gaps;
    const char *name;
    const char *state;
    json_t *rows;
    json_t *configured_events;
} GroupLines;

Table counts_table_make(bool csv) {
    return (Table){.columns = csv ? csv_columns : aligned_columns, .csv = csv};
}

static void append_word(Label *label, const char *word) {
    size_t size = strlen(label->text);
    text_format(label->text + size, sizeof(label->text) - size, "%s%s", size && word[0] ? " " : "", word);
}

Label row_place(const json_t *row) {
    Label place = {0};
    for (size_t i = 0; i < ELEMENTS(place_keys); i++) {
        const json_t *value = json_object_get(row, place_keys[i]);
        if (value) {
            append_word(&place, place_keys[i]);
            append_word(&place, format_plain(value).text);
        }
    }
    append_word(&place, member_text(row, "core_type"));
    append_word(&place, member_text(row, "pmu"));
    return place;
}

double row_coverage(const json_t *row, const char *event) {
    const json_t *own = member_in(row, "event_coverage", event);
    return own ? json_number_value(own) : member_number(row, "coverage");
}

static void add_csv_line(const GroupLines *group, const json_t *row, const char *event, const char *metric) {
    Table *table = group->table;
    const json_t *count = member_in(row, "counts", event);
    Label coverage = {0};
    if (count)
        TEXT_FORMAT(coverage.text, "%.6g", row_coverage(row, event));

    table_add(table, format_plain(json_object_get(group->document, "start")).text);
    table_add(table, format_plain(json_object_get(group->document, "end")).text);
    table_add(table, group->name);
    table_add(table, group->state);
    for (size_t i = 0; i < ELEMENTS(place_keys); i++)
        table_add(table, format_plain(json_object_get(row, place_keys[i])).text);
    table_add(table, event);
    table_add(table, format_plain(count).text);
    table_add(table, format_plain(member_in(row, "scaled", event)).text);
    table_add(table, member_text(member_in(group->document, "units", event), "unit"));
    table_add(table, coverage.text);
    table_add(table, group->gaps);
    table_add(table, member_text(row, "cgroup"));
    table_add(table, member_text(row, "core_type"));
    table_add(table, member_text(row, "pmu"));
    table_add(table, metric);
    table_add_number(table, format_plain(member_in(row, "metrics", metric)).text);
}

static void add_metric_line(const GroupLines *group, const json_t *row, const char *metric, const json_t *value) {
    Table *table = group->table;
    if (table->csv) {
        add_csv_line(group, row, "", metric);
        return;
    }
    table_add(table, group->time);
    table_add(table, group->name);
    table_add(table, row_place(row).text);
    table_add_styled(table, json_is_string(value) ? STYLE_DIM : STYLE_BOLD,
                     json_is_string(value) ? "<withheld>" : format_metric(json_number_value(value)).text);
    table_add(table, "");
    table_add_styled(table, STYLE_BOLD, metric);
    table_add(table, "");
    table_add_styled(table, STYLE_DOUBTFUL, string_or_empty(value));
}

static void add_line(const GroupLines *group, const json_t *row, const char *event) {
    Table *table = group->table;
    if (table->csv) {
        add_csv_line(group, row, event, "");
        return;
    }
    const json_t *count = member_in(row, "counts", event), *scaled = member_in(row, "scaled", event);
    const json_t *configured = json_object_get(group->configured_events, event);
    double coverage = row_coverage(row, event);

    Label note = {0};
    if (!count && streq(member_text(configured, "state"), "failed"))
        append_word(&note, member_text(configured, "cause"));
    else if (!streq(group->state, "counting") && !strstr(group->gaps, group->state))
        append_word(&note, group->state);
    append_word(&note, group->gaps);

    table_add(table, group->time);
    table_add(table, group->name);
    table_add(table, row_place(row).text);
    if (count)
        table_add(table, (scaled ? format_decimal(json_number_value(scaled), 2) : format_count(count)).text);
    else
        table_add_styled(table, STYLE_DIM, "<not counted>");
    table_add(table, count ? member_text(member_in(group->document, "units", event), "unit") : "");
    table_add(table, event);
    table_add_styled(table, count && coverage < 1 ? STYLE_DOUBTFUL : STYLE_PLAIN,
                     count ? format_percent(coverage).text : "-");
    table_add_styled(table, STYLE_DOUBTFUL, note.text);
}

static unsigned place_shape(const json_t *row) {
    unsigned shape = json_object_get(row, "pmu") ? 1U << ELEMENTS(place_keys) : 0;
    for (size_t i = 0; i < ELEMENTS(place_keys); i++)
        shape |= json_object_get(row, place_keys[i]) ? 1U << i : 0;
    return shape;
}

/* A package-wide event has a row of its own. It is not missing from the CPUs' rows, nor are their events from its. */
static bool belongs_to_other_rows(const GroupLines *group, const json_t *row, const char *event) {
    size_t index;
    json_t *other;
    json_array_foreach(group->rows, index, other)
        if (member_in(other, "counts", event))
            return place_shape(other) != place_shape(row);
    return false;
}

static void add_row(const GroupLines *group, const json_t *row) {
    const char *event;
    json_t *value;
    json_object_foreach(group->configured_events, event, value)
        if (member_in(row, "counts", event) || !belongs_to_other_rows(group, row, event))
            add_line(group, row, event);
    json_object_foreach(json_object_get(row, "counts"), event, value)
        if (!json_object_get(group->configured_events, event))
            add_line(group, row, event);
    json_object_foreach(json_object_get(row, "metrics"), event, value)
        add_metric_line(group, row, event, value);
    json_object_foreach(json_object_get(row, "withheld"), event, value)
        add_metric_line(group, row, event, value);
}

static Label gaps_of(const json_t *counts) {
    Label gaps = {0};
    size_t index;
    json_t *gap;
    json_array_foreach(json_object_get(counts, "gaps"), index, gap)
        append_word(&gaps, string_or_empty(gap));
    return gaps;
}

static void add_groups(GroupLines lines, const json_t *status) {
    json_t *group, *row;
    size_t index;
    json_object_foreach(json_object_get(lines.document, "groups"), lines.name, group) {
        lines.state = member_text(group, "state");
        lines.rows = json_object_get(group, "rows");
        lines.configured_events = json_object_get(member_in(status, "groups", lines.name), "events");
        json_array_foreach(lines.rows, index, row)
            if (lines.table->csv || !json_object_get(row, "cgroup")) /* those have a table of their own */
                add_row(&lines, row);
        if (json_array_size(lines.rows) == 0 && !streq(lines.state, "disabled"))
            add_row(&lines, NULL);
    }
}

void counts_table_add(Table *table, const json_t *counts, const json_t *status, const char *time) {
    Label gaps = gaps_of(counts);
    add_groups((GroupLines){.table = table, .document = counts, .time = time, .gaps = gaps.text}, status);
}

int counts_print(const char *title, const json_t *counts, const json_t *status, const Options *options) {
    double start = member_number(counts, "start"), end = member_number(counts, "end");
    Label gaps = gaps_of(counts);
    if (end > start)
        print_styled(STYLE_BOLD, "%s of %s, from %s", title, format_duration(end - start).text,
                     format_time(start, true).text);
    else
        print_styled(STYLE_BOLD, "No interval has ended in this span");
    print_line(STYLE_DOUBTFUL, "%s%s", gaps.text[0] ? "; gaps: " : "", gaps.text);
    if (units_wanted(options))
        return units_print(counts, status, options);
    putchar('\n');

    CLEANUP(table_clear) Table table = counts_table_make(false);
    add_groups((GroupLines){.table = &table, .document = counts, .time = "", .gaps = ""}, status);
    int r = table_print(&table);
    return r == EXIT_OK && option_given(options, OPTION_GROUP) ? units_print(counts, status, options) : r;
}
