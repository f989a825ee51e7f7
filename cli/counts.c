/* The verbs that show counts from the store. */
#include "cli/counts_table.h"
#include "cli/member.h"
#include "cli/probes.h"
#include "cli/report.h"
#include "cli/verbs.h"

static int print_counts(const Options *options, const char *title, json_t *counts, const json_t *status) {
    if (probes_join_groups(counts) != EXIT_OK)
        return EXIT_FAILED;
    if (!option_given(options, OPTION_CSV))
        return counts_print(title, counts, status, options);
    CLEANUP(table_clear) Table table = counts_table_make(true);
    counts_table_add(&table, counts, status, "");
    return table_print(&table);
}

static int show_counts(Client *client, const Options *options, const char *name, const char *title) {
    if (option_given(options, OPTION_JSON))
        return report_print(client, name, report_query(options));

    json_auto_t *counts = NULL, *status = NULL;
    int r = report_fetch(client, name, report_query(options), &counts);
    if (r == EXIT_OK)
        r = client_call(client, "Status", json_object(), &status);
    return r == EXIT_OK ? print_counts(options, title, counts, status) : r;
}

int verb_snapshot(Client *client, const Options *options) {
    return show_counts(client, options, "snapshot", "Interval");
}

static int reset_summary(Client *client, const Options *options) {
    json_auto_t *status = NULL, *reply = NULL;
    int r = client_call(client, "Status", json_object(), &status);
    if (r != EXIT_OK)
        return r;
    json_t *query = json_array();
    if (option_given(options, OPTION_BY))
        json_push(&query, json_sprintf("by=%s", options->values[OPTION_BY]));
    r = client_call(client, "ResetSummary", json_pack("{so}", "query", query), &reply);
    if (r != EXIT_OK)
        return r;

    json_t *ended = json_object_get(reply, "summary");
    r = option_given(options, OPTION_JSON) ? print_json(ended, option_given(options, OPTION_PRETTY))
                                           : print_counts(options, "Summary", ended, status);
    if (r == EXIT_OK)
        r = output_flush();
    if (r != EXIT_OK) {
        CLEANUP(freep) char *text = json_dumps(ended, JSON_COMPACT);
        complain("the summary that has ended: %s", text ? text : "");
    }
    return r;
}

int verb_summary(Client *client, const Options *options) {
    return option_given(options, OPTION_RESET) ? reset_summary(client, options)
                                               : show_counts(client, options, "summary", "Summary");
}

/* Parses one interval at a time: the tree of a large machine's history would take gigabytes. */
static int print_intervals(const Buffer *body, const json_t *status, bool csv) {
    static const char opening[] = "\"intervals\":[";
    const char *next = strstr(body->data, opening), *end = body->data + body->size;
    if (!next)
        return report_refuse_malformed("intervals");

    CLEANUP(table_clear) Table table = counts_table_make(csv);
    int r = table_print(&table);
    for (next += strlen(opening); r == EXIT_OK && *next != ']'; next += *next == ',') {
        json_error_t parsed;
        json_auto_t *interval = json_loadb(next, (size_t)(end - next), JSON_DISABLE_EOF_CHECK, &parsed);
        if (!interval)
            return report_refuse_malformed("intervals");
        next += parsed.position;
        if (probes_join_groups(interval) != EXIT_OK)
            return EXIT_FAILED;
        counts_table_add(&table, interval, status, format_time(member_number(interval, "end"), false).text);
        r = table_print(&table);
    }
    if (r == EXIT_OK && !table.has_heading)
        complain("the history has no counts in this span");
    return r;
}

int verb_intervals(Client *client, const Options *options) {
    if (option_given(options, OPTION_JSON))
        return report_print(client, "intervals", report_query(options));

    CLEANUP(buffer_clear) Buffer body = {0};
    json_auto_t *status = NULL;
    int r = report_fetch_text(client, "intervals", report_query(options), &body);
    if (r == EXIT_OK)
        r = client_call(client, "Status", json_object(), &status);
    return r == EXIT_OK ? print_intervals(&body, status, option_given(options, OPTION_CSV)) : r;
}

int verb_metrics(Client *client, const Options *options) {
    return report_print(client, "metrics", report_query(options));
}
