/* The verbs on samples and their stacks. */
#include "cli/analysis.h"
#include "cli/member.h"
#include "cli/verbs.h"

static int show_samples(json_t *document, const Options *options) {
    static const Field fields[] = {
        {"SAMPLES", "samples", CELL_COUNT}, {"PERIOD", "period", CELL_COUNT}, {"EVENT", "event", CELL_TEXT}, {0}};
    json_auto_t *rows = rows_of_members(json_object_get(document, "events"), "event");
    about_print("", document, option_given(options, OPTION_CSV));
    return rows ? rows_print(rows, fields, option_given(options, OPTION_CSV)) : OUT_OF_MEMORY();
}

int verb_samples(Client *client, const Options *options) {
    return analysis_show(client, options, "samples", show_samples);
}

static int show_top(json_t *document, const Options *options) {
    bool csv = option_given(options, OPTION_CSV), by_file = streq(member_text(document, "by"), "file");
    bool has_callers = by_file || streq(member_text(document, "by"), "function");
    bool by_total = option_given(options, OPTION_SORT) && streq(options->values[OPTION_SORT], "total");
    const Field fields[] = {
        {by_total ? NULL : "CHANGE", "self_change_pct", CELL_CHANGE},
        {by_total ? NULL : "BEFORE", "base_self_pct", CELL_PERCENT},
        {by_total ? "CHANGE" : NULL, "total_change_pct", CELL_CHANGE},
        {by_total ? "BEFORE" : NULL, "base_total_pct", CELL_PERCENT},
        {"SELF", "self_pct", CELL_PERCENT},
        {has_callers ? "TOTAL" : NULL, "total_pct", CELL_PERCENT},
        {NULL, "self", CELL_COUNT},
        {NULL, "total", CELL_COUNT},
        {"SAMPLES", "samples", CELL_COUNT},
        {"FILE", "file", by_file ? CELL_TEXT : CELL_FILE},
        {"FUNCTION", "function", CELL_TEXT},
        TASK_COLUMNS,
        {0},
    };
    about_print("", document, csv);
    if (json_object_get(document, "base"))
        about_print("Before: ", json_object_get(document, "base"), csv);
    return rows_print(json_object_get(document, "rows"), fields, csv);
}

int verb_top(Client *client, const Options *options) {
    return analysis_show(client, options, "top", show_top);
}

int verb_profile(Client *client, const Options *options) {
    return analysis_dump(client, options, "profile");
}
