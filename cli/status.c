#include <stdio.h>

#include "cli/format.h"
#include "cli/member.h"
#include "cli/report.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "common/clock.h"
#include "common/text.h"

/* A group with more names than fit in this shows how many are left. */
#define EVENT_LIST_WIDTH 48

static bool is_published(const json_t *group) {
    return !json_is_false(json_object_get(group, "publish"));
}

static bool is_left_out_preset(const json_t *group) {
    return streq(member_text(group, "state"), "disabled") && !streq(member_text(group, "cause"), "configuration");
}

static void add_target(Table *table, const json_t *group) {
    CLEANUP(buffer_clear) Buffer text = {0};
    const char *kind;
    json_t *value;
    json_object_foreach(json_object_get(group, "target"), kind, value)
        buffer_addf(&text, "%s%s %s%s", text.size ? " " : "", kind, string_or_empty(value), format_plain(value).text);
    table_add(table, buffer_text(&text) ? text.data : "");
}

static void add_section(Table *table, const char *name, const json_t *section) {
    table_add(table, name);
    table_add_styled(table, style_of_state(member_text(section, "state")), member_text(section, "state"));
    add_target(table, section);
}

static void add_event_list(Table *table, const json_t *group) {
    CLEANUP(buffer_clear) Buffer text = {0};
    size_t left_out = 0;
    const char *name;
    json_t *event;
    json_object_foreach(json_object_get(group, "events"), name, event)
        if (left_out || (text.size && text.size + strlen(name) >= EVENT_LIST_WIDTH))
            left_out++;
        else
            buffer_addf(&text, "%s%s", text.size ? " " : "", name);
    if (left_out)
        buffer_addf(&text, " and %zu more", left_out);
    table_add(table, buffer_text(&text) ? text.data : "");
}

static void print_overview(const json_t *status) {
    const json_t *history = json_object_get(status, "history");
    double uptime = (double)clock_ns(CLOCK_REALTIME) / NS_PER_SECOND - member_number(status, "started");

    print_styled(STYLE_BOLD, "perfstatd %s on %s", member_text(status, "version"), member_text(status, "host"));
    print_styled(STYLE_PLAIN, ", up %s", format_duration(MAX(uptime, 0)).text);
    print_line(STYLE_DOUBTFUL, "%s", json_is_true(json_object_get(status, "paused")) ? ", paused" : "");
    print_line(STYLE_PLAIN, "   Machine: %s, PMU: %s", member_text(status, "cpu_model"), member_text(status, "pmu"));
    const json_t *counters = json_object_get(status, "counters");
    if (member_text(counters, "reason")[0] || member_number(counters, "general") > 0)
        print_line(member_text(counters, "reason")[0] ? STYLE_BAD : STYLE_PLAIN, "  Counters: %g general ones free%s%s",
                   member_number(counters, "general"), member_text(counters, "reason")[0] ? "; " : "",
                   member_text(counters, "reason"));
    print_line(STYLE_PLAIN, "  Interval: %s; %s ended, %s late",
               format_duration(member_number(status, "interval")).text,
               format_count(json_object_get(status, "intervals")).text,
               format_count(json_object_get(status, "late_intervals")).text);
    print_line(
        STYLE_PLAIN, "   History: %s kept, in %s of %s", format_count(json_object_get(history, "intervals")).text,
        format_bytes(member_number(history, "bytes")).text, format_bytes(member_number(history, "max_bytes")).text);
    putchar('\n');
}

static int print_groups(json_t *groups) {
    static const Column columns[] = {
        {.title = "GROUP"},
        {.title = "STATE"},
        {.title = "TARGET"},
        {.title = "COVERAGE", .right_aligned = true},
        {.title = "HTTP"},
        {.title = "EVENTS"},
        {0},
    };
    CLEANUP(table_clear) Table table = {.columns = columns};
    const char *name;
    json_t *group;
    json_object_foreach(groups, name, group) {
        const json_t *coverage = json_object_get(group, "coverage");
        if (is_left_out_preset(group))
            continue;
        add_section(&table, name, group);
        table_add(&table, coverage ? format_percent(json_number_value(coverage)).text : "-");
        table_add(&table, is_published(group) ? "" : "hidden");
        add_event_list(&table, group);
    }
    if (json_object_size(groups) == 0)
        puts("No groups. \"perfstatctl add group NAME Events=...\" adds one.");
    return table_print(&table);
}

static int print_samplers(json_t *samplers) {
    static const Column columns[] = {
        {.title = "SAMPLER"},
        {.title = "STATE"},
        {.title = "TARGET"},
        {.title = "EVENT"},
        {.title = "RATE"},
        {.title = "SAMPLES", .right_aligned = true},
        {.title = "LOST", .right_aligned = true},
        {.title = "HTTP"},
        {0},
    };
    CLEANUP(table_clear) Table table = {.columns = columns};
    const char *name;
    json_t *sampler;
    json_object_foreach(samplers, name, sampler) {
        const json_t *frequency = json_object_get(sampler, "frequency"), *period = json_object_get(sampler, "period");
        const char *limit = member_text(sampler, "rate_limited_by");
        Label rate = {0};
        if (frequency || period)
            TEXT_FORMAT(rate.text, frequency ? "%s Hz%s%s" : "1 in %s%s%s",
                        format_count(frequency ? frequency : period).text, limit[0] ? ", lowered by the " : "", limit);
        add_section(&table, name, sampler);
        table_add(&table, member_text(sampler, "event"));
        table_add_styled(&table, limit[0] ? STYLE_DOUBTFUL : STYLE_PLAIN, rate.text);
        table_add(&table, format_count(json_object_get(sampler, "samples")).text);
        table_add(&table, format_count(json_object_get(sampler, "lost")).text);
        table_add(&table, is_published(sampler) ? "" : "hidden");
    }
    if (json_object_size(samplers) > 0)
        putchar('\n');
    return table_print(&table);
}

static int print_probes(json_t *probes) {
    static const Column columns[] = {
        {.title = "PROBE"}, {.title = "STATE"}, {.title = "TARGET"}, {.title = "HTTP"}, {.title = "TRACEPOINT"}, {0},
    };
    CLEANUP(table_clear) Table table = {.columns = columns};
    const char *name;
    json_t *probe;
    json_object_foreach(probes, name, probe) {
        add_section(&table, name, probe);
        table_add(&table, is_published(probe) ? "" : "hidden");
        table_add(&table, member_text(probe, "tracepoint"));
    }
    if (json_object_size(probes) > 0)
        putchar('\n');
    return table_print(&table);
}

static bool same_problem(const json_t *a, const json_t *b) {
    return streq(member_text(a, "reason"), member_text(b, "reason"));
}

static void print_problem(const json_t *subject) {
    print_line(style_of_state(member_text(subject, "state")), " %s", member_text(subject, "state"));
    print_line(STYLE_PLAIN, "  Reason: %s", member_text(subject, "reason"));
    if (member_text(subject, "remedy")[0])
        print_line(STYLE_PLAIN, "  Remedy: %s", member_text(subject, "remedy"));
}

/* Events that share a reason are named together, at the first of them. */
static void print_event_problem(const char *group_name, json_t *events, const json_t *subject) {
    bool started = false;
    const char *name;
    json_t *event;
    json_object_foreach(events, name, event) {
        if (!same_problem(event, subject))
            continue;
        if (!started && event != subject)
            return;
        if (!started) {
            putchar('\n');
            print_styled(STYLE_BOLD, "%s:", group_name);
        }
        print_styled(STYLE_PLAIN, "%s %s", started ? "," : "", name);
        started = true;
    }
    print_problem(subject);
}

static void print_group_problems(const char *group_name, const json_t *group) {
    json_t *events = json_object_get(group, "events"), *event;
    bool explained = !member_text(group, "reason")[0];
    const char *name;
    json_object_foreach(events, name, event)
        if (member_text(event, "reason")[0]) {
            print_event_problem(group_name, events, event);
            explained |= same_problem(event, group);
        }
    if (!explained) {
        putchar('\n');
        print_styled(STYLE_BOLD, "%s:", group_name);
        print_problem(group);
    }
}

static void print_sampler_problems(const char *name, const json_t *sampler) {
    const json_t *branches = json_object_get(sampler, "branches");
    if (!streq(member_text(sampler, "state"), "disabled"))
        print_group_problems(name, sampler);
    if (member_text(branches, "reason")[0]) {
        putchar('\n');
        print_styled(STYLE_BOLD, "%s:", name);
        print_styled(STYLE_PLAIN, " branches");
        print_problem(branches);
    }
}

static void print_left_out_presets(json_t *groups) {
    const char *name, *heading = "\nLeft out:\n";
    json_t *group;
    json_object_foreach(groups, name, group)
        if (is_left_out_preset(group)) {
            (void)fputs(heading, stdout);
            print_line(STYLE_PLAIN, "  %-28s %s", name, member_text(group, "reason"));
            heading = "";
        }
}

static void print_config_errors(const json_t *errors) {
    size_t index;
    json_t *error;
    json_array_foreach(errors, index, error) {
        if (index == 0) {
            putchar('\n');
            print_line(STYLE_BAD, "Faults in the configuration:");
        }
        const char *section = member_text(error, "section");
        print_line(STYLE_PLAIN, "  %s:%s: %s%s%s%s", member_text(error, "file"),
                   format_plain(json_object_get(error, "line")).text, section[0] ? "[" : "", section,
                   section[0] ? "] " : "", member_text(error, "message"));
    }
}

static void add_csv_row(Table *table, const char *group_name, const json_t *group, const char *event_name) {
    const json_t *event = member_in(group, "events", event_name);
    const json_t *troubled = json_object_get(event, "cause") ? event : group;
    table_add(table, group_name);
    table_add(table, member_text(group, "state"));
    add_target(table, group);
    table_add(table, is_published(group) ? "yes" : "no");
    table_add(table, format_plain(json_object_get(group, "coverage")).text);
    table_add(table, event_name);
    table_add(table, member_text(event, "state"));
    table_add(table, member_text(event, "metric"));
    table_add(table, member_text(troubled, "cause"));
    table_add(table, member_text(troubled, "reason"));
    table_add(table, member_text(troubled, "remedy"));
}

static int print_csv(json_t *groups) {
    static const Column columns[] = {
        {.title = "group"},    {.title = "state"},  {.title = "target"},      {.title = "publish"},
        {.title = "coverage"}, {.title = "event"},  {.title = "event_state"}, {.title = "metric"},
        {.title = "cause"},    {.title = "reason"}, {.title = "remedy"},      {0},
    };
    CLEANUP(table_clear) Table table = {.columns = columns, .csv = true};
    const char *group_name, *event_name;
    json_t *group, *event;
    json_object_foreach(groups, group_name, group) {
        json_t *events = json_object_get(group, "events");
        json_object_foreach(events, event_name, event)
            add_csv_row(&table, group_name, group, event_name);
        if (json_object_size(events) == 0)
            add_csv_row(&table, group_name, group, "");
    }
    return table_print(&table);
}

int verb_status(Client *client, const Options *options) {
    if (option_given(options, OPTION_JSON))
        return report_print(client, "status", report_query(options));

    json_auto_t *status = NULL;
    int r = client_call(client, "Status", json_object(), &status);
    if (r != EXIT_OK)
        return r;
    json_t *groups = json_object_get(status, "groups"), *group;
    if (option_given(options, OPTION_CSV))
        return print_csv(groups);

    print_overview(status);
    r = print_groups(groups);
    if (r == EXIT_OK)
        r = print_samplers(json_object_get(status, "samplers"));
    if (r == EXIT_OK)
        r = print_probes(json_object_get(status, "probes"));
    const char *name;
    json_object_foreach(json_object_get(status, "probes"), name, group)
        print_group_problems(name, group);
    json_object_foreach(json_object_get(status, "samplers"), name, group)
        print_sampler_problems(name, group);
    json_object_foreach(groups, name, group)
        if (!streq(member_text(group, "state"), "paused") &&
            !is_left_out_preset(group)) /* the first line tells of a pause */
            print_group_problems(name, group);
    print_left_out_presets(groups);
    print_config_errors(json_object_get(status, "config_errors"));
    return r;
}
