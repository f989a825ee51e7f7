/* The verbs on memory samples. */
#include "cli/analysis.h"
#include "cli/format.h"
#include "cli/member.h"
#include "cli/verbs.h"

#define NAMES_SHOWN 3

static int print_levels(const json_t *document) {
    static const Field fields[] = {
        {"LEVEL", "level", CELL_TEXT},
        {"SAMPLES", "samples", CELL_COUNT},
        {"LATENCY", "latency_pct", CELL_PERCENT},
        {"MEAN", "mean", CELL_DECIMAL},
        {"P50", "p50", CELL_DECIMAL},
        {"P90", "p90", CELL_DECIMAL},
        {"P99", "p99", CELL_DECIMAL},
        {"TLB MISSES", "tlb_misses", CELL_COUNT},
        {"LOCKED", "locked", CELL_COUNT},
        {"HITM", "hitm", CELL_COUNT},
        {0},
    };
    json_auto_t *rows = rows_of_members(json_object_get(document, "levels"), "level");
    return rows_print_titled("Loads by level, in cycles", rows, fields);
}

static int show_memory(json_t *document, const Options *options) {
    static const Field nodes[] = {
        {"NODE", "node", CELL_TEXT},
        {"LOADS", "loads.samples", CELL_COUNT},
        {"MEAN", "loads.mean", CELL_DECIMAL},
        {"LOCAL DRAM", "local_dram.samples", CELL_COUNT},
        {"MEAN", "local_dram.mean", CELL_DECIMAL},
        {"REMOTE", "remote.samples", CELL_COUNT},
        {"MEAN", "remote.mean", CELL_DECIMAL},
        {0},
    };
    static const Field waiters[] = {
        {"LATENCY", "latency_pct", CELL_PERCENT},
        {NULL, "latency_cycles", CELL_COUNT},
        {"SAMPLES", "samples", CELL_COUNT},
        {"MEAN", "mean", CELL_DECIMAL},
        {"KIND", "kind", CELL_TEXT},
        {"FILE", "file", CELL_FILE},
        {"OBJECT", "object", CELL_TEXT},
        {"LINE", "line", CELL_FILE},
        {"FUNCTION", "function", CELL_TEXT},
        TASK_COLUMNS,
        {0},
    };
    about_print("", document, option_given(options, OPTION_CSV));
    if (option_given(options, OPTION_CSV))
        return rows_print(json_object_get(document, "rows"), waiters, true);
    if (member_number(document, "min_latency") > 0)
        print_line(STYLE_DIM, "only loads of over %.0f cycles are sampled", member_number(document, "min_latency"));
    int r = print_levels(document);
    if (r == EXIT_OK)
        r = rows_print_titled("By the CPU's node", json_object_get(document, "nodes"), nodes);
    return r == EXIT_OK ? rows_print_titled("Waits", json_object_get(document, "rows"), waiters) : r;
}

int verb_memory(Client *client, const Options *options) {
    return analysis_show(client, options, "memory", show_memory);
}

/* Puts the first few of a list in its place, as one text. */
static void abridge(json_t *offset, const char *list_name) {
    CLEANUP(buffer_clear) Buffer text = {0};
    const json_t *list = json_object_get(offset, list_name);
    for (size_t i = 0; i < MIN(json_array_size(list), NAMES_SHOWN); i++) {
        const json_t *member = json_array_get(list, i);
        const char *line = member_text(member, "line"), *slash = strrchr(line, '/');
        buffer_add_text(&text, i > 0 ? ", " : "");
        if (json_object_get(member, "tid"))
            buffer_addf(&text, "%s/%.0f", member_text(member, "thread"), member_number(member, "tid"));
        else
            buffer_addf(&text, "%s%s%s", member_text(member, "place"), line[0] ? " " : "", slash ? slash + 1 : line);
    }
    buffer_add_text(&text, json_array_size(list) > NAMES_SHOWN ? ", ..." : "");
    json_object_set_new(offset, list_name, json_string(buffer_text(&text)));
}

static int print_line_offsets(const json_t *line) {
    static const Field fields[] = {
        {"OFFSET", "offset", CELL_COUNT},  {"DATA", "data", CELL_TEXT},      {"HITM", "hitm", CELL_COUNT},
        {"LOADS", "loads", CELL_COUNT},    {"STORES", "stores", CELL_COUNT}, {"READERS", "readers", CELL_TEXT},
        {"WRITERS", "writers", CELL_TEXT}, {"CODE", "functions", CELL_TEXT}, {0},
    };
    size_t index;
    json_t *offset;
    json_array_foreach(json_object_get(line, "offsets"), index, offset) {
        abridge(offset, "readers");
        abridge(offset, "writers");
        abridge(offset, "functions");
    }
    putchar('\n');
    print_styled(STYLE_BOLD, "%s, %s: %s", member_text(line, "data"), member_text(line, "verdict"),
                 member_text(line, "evidence"));
    return rows_print(json_object_get(line, "offsets"), fields, false);
}

static int show_cache_lines(json_t *document, const Options *options) {
    static const Field fields[] = {
        {"SHARE", "hitm_pct", CELL_PERCENT},
        {"HITM", "hitm", CELL_COUNT},
        {"REMOTE", "remote_hitm", CELL_COUNT},
        {"LOADS", "loads", CELL_COUNT},
        {"STORES", "stores", CELL_COUNT},
        {"VERDICT", "verdict", CELL_TEXT},
        {"PID", "pid", CELL_TEXT},
        {"PROCESS", "process", CELL_TEXT},
        {"DATA", "data", CELL_TEXT},
        {0},
    };
    const json_t *lines = json_object_get(document, "lines");
    bool csv = option_given(options, OPTION_CSV);
    about_print("", document, csv);
    if (!csv && json_array_size(lines) == 0)
        print_line(STYLE_PLAIN, "no sampled load hit a line that another core had modified");
    if (!csv && member_number(document, "max_undercount") > 0)
        print_line(STYLE_DIM, "a line's HITM count may be low by up to %s",
                   format_count(json_object_get(document, "max_undercount")).text);
    int r = rows_print(lines, fields, csv);
    for (size_t i = 0; r == EXIT_OK && !csv && i < json_array_size(lines); i++)
        r = print_line_offsets(json_array_get(lines, i));
    return r;
}

int verb_cache_lines(Client *client, const Options *options) {
    return analysis_show(client, options, "cachelines", show_cache_lines);
}
