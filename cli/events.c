#include "cli/member.h"
#include "cli/report.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "common/nearest.h"

static int explain_no_match(Client *client, const char *pattern) {
    json_auto_t *all = NULL;
    Nearest nearest = {.wanted = pattern};
    if (!strpbrk(pattern, "*?[") && report_fetch(client, "events", json_array(), &all) == EXIT_OK) {
        size_t index;
        json_t *event;
        json_array_foreach(json_object_get(all, "events"), index, event)
            nearest_offer(&nearest, member_text(event, "name"));
    }
    if (nearest.best[0] && nearest.distance <= strlen(pattern) / 3)
        return COMPLAIN(EXIT_FAILED, "no event matches \"%s\"; did you mean \"%s\"?", pattern, nearest.best);
    return COMPLAIN(EXIT_FAILED, "no event of this machine matches \"%s\"", pattern);
}

int verb_events(Client *client, const Options *options) {
    static const Column aligned[] = {{.title = "EVENT"},    {.title = "KIND"},        {.title = "ALIAS"},
                                     {.title = "ENCODING"}, {.title = "DESCRIPTION"}, {0}};
    static const Column members[] = {{.title = "name"},     {.title = "kind"},        {.title = "alias"},
                                     {.title = "encoding"}, {.title = "description"}, {0}};

    const char *pattern = options->arguments.count ? options->arguments.items[0] : NULL;
    json_t *query = report_query(options);
    if (pattern)
        json_push(&query, json_sprintf("match=%s", pattern));
    if (option_given(options, OPTION_JSON))
        return report_print(client, "events", query);

    json_auto_t *report = NULL;
    int r = report_fetch(client, "events", query, &report);
    if (r != EXIT_OK)
        return r;

    bool csv = option_given(options, OPTION_CSV);
    CLEANUP(table_clear) Table table = {.columns = csv ? members : aligned, .csv = csv};
    json_t *events = json_object_get(report, "events"), *event;
    size_t index;
    json_array_foreach(events, index, event)
        for (const Column *member = members; member->title; member++)
            table_add(&table, member_text(event, member->title));
    r = table_print(&table);

    if (member_text(report, "tracepoints_error")[0])
        complain("tracepoints are left out: %s", member_text(report, "tracepoints_error"));
    return r == EXIT_OK && !csv && pattern && json_array_size(events) == 0 ? explain_no_match(client, pattern) : r;
}
