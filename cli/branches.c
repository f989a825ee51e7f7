/* The verbs on branch records. */
#include "cli/analysis.h"
#include "cli/format.h"
#include "cli/member.h"
#include "cli/verbs.h"

static int print_types(const json_t *document) {
    static const Field fields[] = {{"SHARE", "share", CELL_PERCENT},
                                   {"BRANCHES", "count", CELL_COUNT},
                                   {"MISPREDICTED", "mispredicted", CELL_COUNT},
                                   {"TYPE", "type", CELL_TEXT},
                                   {0}};
    json_auto_t *rows = json_array();
    const char *type;
    json_t *count;
    json_object_foreach(json_object_get(document, "types"), type, count)
        json_push(&rows,
                  json_pack("{ss sO sf sI}", "type", type, "count", count, "share",
                            100 * json_number_value(count) / MAX(member_number(document, "branches"), 1),
                            "mispredicted", json_integer_value(member_in(document, "mispredicted_by_type", type))));
    return rows_print_titled("Types", rows, fields);
}

static int print_calls(const json_t *calls) {
    static const Field fields[] = {{"COUNT", "count", CELL_COUNT},    {"SHARE", "share", CELL_PERCENT},
                                   {"FROM", "from.place", CELL_TEXT}, {"TO", "to.place", CELL_TEXT},
                                   {"LINE", "from.line", CELL_FILE},  {0}};
    json_auto_t *rows = json_array();
    size_t index, target_index;
    json_t *call, *target;
    json_array_foreach(calls, index, call)
        json_array_foreach(json_object_get(call, "targets"), target_index, target) {
            json_object_set(target, "from", json_object_get(call, "from"));
            json_object_set_new(target, "share",
                                json_real(100 * member_number(target, "count") / MAX(member_number(call, "count"), 1)));
            json_push(&rows, json_incref(target));
        }
    return rows_print_titled("Indirect calls", rows, fields);
}

static int show_branches(json_t *document, const Options *options) {
    static const Field fields[] = {
        {"COUNT", "count", CELL_COUNT},
        {"MISPREDICTED", "mispredicted", CELL_COUNT},
        {"RATE", "mispredicted_pct", CELL_PERCENT},
        {"TYPE", "type", CELL_TEXT},
        {"FILE", "from.file", CELL_FILE},
        {"FROM", "from.place", CELL_TEXT},
        {NULL, "to.file", CELL_FILE},
        {"TO", "to.place", CELL_TEXT},
        {"LINE", "from.line", CELL_FILE},
        {0},
    };
    about_print("", document, option_given(options, OPTION_CSV));
    if (option_given(options, OPTION_CSV))
        return rows_print(json_object_get(document, "hottest"), fields, true);
    print_line(STYLE_PLAIN, "%s branches, %s mispredicted; %s cross 2 MiB, and %s more cross 4 KiB",
               format_count(json_object_get(document, "branches")).text,
               format_count(json_object_get(document, "mispredicted")).text,
               format_count(json_object_get(document, "cross_2m")).text,
               format_count(json_object_get(document, "cross_4k")).text);
    int r = print_types(document);
    if (r == EXIT_OK)
        r = rows_print_titled("Hottest", json_object_get(document, "hottest"), fields);
    if (r == EXIT_OK)
        r = rows_print_titled("Most mispredicted", json_object_get(document, "most_mispredicted"), fields);
    return r == EXIT_OK ? print_calls(json_object_get(document, "indirect_calls")) : r;
}

int verb_branches(Client *client, const Options *options) {
    return analysis_show(client, options, "branches", show_branches);
}

static int show_blocks(json_t *document, const Options *options) {
    static const Field known[] = {
        {"TOTAL CYCLES", "total_cycles_pct", CELL_PERCENT},
        {"CYCLES", "lbr_cycles", CELL_COUNT},
        {"AVG SHARE", "cycles_pct", CELL_PERCENT},
        {"AVG CYCLES", "avg_cycles", CELL_DECIMAL},
        {"RANGE", "range", CELL_TEXT},
        {"DSO", "dso", CELL_TEXT},
        {"EXECUTIONS", "executions", CELL_COUNT},
    };
    Field fields[ELEMENTS(known) + 1] = {0};
    const json_t *columns = json_object_get(document, "columns");
    for (size_t i = 0; i < MIN(json_array_size(columns), ELEMENTS(known)); i++)
        for (const Field *field = known; field < known + ELEMENTS(known); field++)
            if (streq(field->member, string_or_empty(json_array_get(columns, i))))
                fields[i] = *field;
    about_print("", document, option_given(options, OPTION_CSV));
    const json_t *dropped = json_object_get(document, "dropped");
    if (!option_given(options, OPTION_CSV))
        print_line(STYLE_DIM, "runs dropped: %s backwards, %s across files, %s across gaps",
                   format_count(json_object_get(dropped, "backwards")).text,
                   format_count(json_object_get(dropped, "across_files")).text,
                   format_count(json_object_get(dropped, "across_gaps")).text);
    return rows_print(json_object_get(document, "rows"), fields, option_given(options, OPTION_CSV));
}

int verb_blocks(Client *client, const Options *options) {
    return analysis_show(client, options, "blocks", show_blocks);
}

int verb_pgo(Client *client, const Options *options) {
    return analysis_dump(client, options, "pgo");
}
