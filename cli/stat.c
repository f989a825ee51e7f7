/* The live table. */
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

#include "cli/change.h"
#include "cli/counts_table.h"
#include "cli/member.h"
#include "cli/probes.h"
#include "cli/report.h"
#include "cli/sum.h"
#include "cli/verbs.h"
#include "common/clock.h"
#include "common/text.h"

#define LAST_READ_TIMEOUT_NS (2 * NS_PER_SECOND)

typedef struct Stat {
    const Options *options;
    Client *control;     /* holds the group of -e; a connection that watches can make no other call */
    char own_group[32];  /* empty without -e */
    double began, added; /* the group of -e started in between */
    double origin;       /* of the TIME column */
    uint64_t shown;
    bool has_metrics;
    json_t *status;
    Table table;
    Sum sum;
} Stat;

static void stat_clear(Stat *stat) {
    json_decref(stat->status);
    table_clear(&stat->table);
    sum_clear(&stat->sum);
}

static double unix_now(void) {
    return (double)clock_ns(CLOCK_REALTIME) / NS_PER_SECOND;
}

static int open_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int add_own_group(Stat *stat) {
    static const char *const keys[] = {
        [OPTION_EVENT] = "Events", [OPTION_PID] = "Process", [OPTION_TID] = "Thread", [OPTION_CPU] = "CPUs"};
    json_t *settings = json_array();
    for (OptionId id = 0; id < ELEMENTS(keys); id++)
        if (keys[id] && option_given(stat->options, id))
            json_push(&settings, json_sprintf("%s=%s", keys[id], stat->options->values[id]));

    if (units_wanted(stat->options))
        json_push(&settings, json_string("Cgroups=*.service *.scope"));
    TEXT_FORMAT(stat->own_group, "stat-%d", (int)getpid());
    json_t *parameters =
        json_pack("{ss ss so sb}", "type", "group", "name", stat->own_group, "settings", settings, "hold", true);
    return change_call(stat->control, stat->options, "Add", parameters, NULL);
}

static json_t *make_query(const Stat *stat) {
    json_t *query = report_query(stat->options);
    if (stat->own_group[0])
        json_push(&query, json_sprintf("group=%s", stat->own_group));
    return query;
}

static int refresh_status(Stat *stat) {
    json_t *status = NULL;
    int r = client_call(stat->control, "Status", json_object(), &status);
    if (!stat->own_group[0]) /* the daemon may close an idle connection that holds nothing */
        client_close(stat->control);
    if (r == EXIT_OK) {
        json_decref(stat->status);
        stat->status = status;
    }
    return r;
}

static void raise_coverage(json_t *coverage, double factor) {
    json_real_set(coverage, MIN(json_real_value(coverage) * factor, 1));
}

/* The daemon counts the part of an interval before a host group existed as not covered. Here it is no part. */
static void trim_to_own_group(const Stat *stat, json_t *interval) {
    double start = member_number(interval, "start"), end = member_number(interval, "end");
    if (!stat->own_group[0] || start >= stat->added)
        return;
    double factor = (end - start) / MAX(end - stat->added, 1e-9);
    json_object_set_new(interval, "start", json_real(MAX(start, stat->began)));

    size_t index;
    const char *event;
    json_t *row, *coverage;
    json_array_foreach(json_object_get(member_in(interval, "groups", stat->own_group), "rows"), index, row) {
        if (json_object_get(row, "process") || json_object_get(row, "thread"))
            continue;
        raise_coverage(json_object_get(row, "coverage"), factor);
        json_object_foreach(json_object_get(row, "event_coverage"), event, coverage)
            raise_coverage(coverage, factor);
    }
}

static int show_interval(Stat *stat, json_t *interval) {
    trim_to_own_group(stat, interval);
    if (option_given(stat->options, OPTION_JSON))
        return print_json(interval, false);

    /* Groups may gain and lose events at any time. */
    int r = refresh_status(stat);
    if (r != EXIT_OK || (r = probes_join_groups(interval)) != EXIT_OK)
        return r;
    const char *name;
    json_t *group;
    json_object_foreach(json_object_get(stat->status, "groups"), name, group)
        stat->has_metrics |= json_object_size(json_object_get(group, "metrics")) > 0;
    if (stat->shown == 0)
        stat->origin = stat->own_group[0] ? stat->began : member_number(interval, "start");
    Label time;
    TEXT_FORMAT(time.text, "%.3f", member_number(interval, "end") - stat->origin);
    if (!stat->table.csv && sum_add(&stat->sum, interval) < 0)
        return OUT_OF_MEMORY();
    if (!stat->table.csv && units_wanted(stat->options)) {
        if (stat->shown > 0)
            putchar('\n');
        return counts_print("Interval", interval, stat->status, stat->options);
    }
    counts_table_add(&stat->table, interval, stat->status, time.text);
    r = table_print(&stat->table);
    return r == EXIT_OK && !stat->table.csv && option_given(stat->options, OPTION_GROUP)
               ? units_print(interval, stat->status, stat->options)
               : r;
}

static int follow(Stat *stat, Client *watch) {
    /* An interval may end between adding the group and watching it. */
    json_t *query = make_query(stat);
    if (stat->own_group[0])
        json_push(&query, json_sprintf("from=%.6f", stat->began));
    int r = client_call_more(watch, "Watch", json_pack("{so}", "query", query));

    uint64_t limit = option_number(stat->options, OPTION_COUNT);
    for (bool continues = true; r == EXIT_OK && continues && (limit == 0 || stat->shown < limit);) {
        json_auto_t *reply = NULL;
        r = client_receive(watch, &reply, &continues);
        json_t *interval = json_object_get(reply, "interval");
        const json_t *own = member_in(interval, "groups", stat->own_group);
        if (!interval || (stat->own_group[0] && !own && stat->shown == 0))
            continue;
        if (stat->own_group[0] && !own)
            return COMPLAIN(EXIT_FAILED, "the group %s was removed", stat->own_group);

        r = show_interval(stat, interval);
        if (r == EXIT_OK)
            r = output_flush();
        stat->shown++;
        continues &= !streq(member_text(own, "state"), "exited");
    }
    return r;
}

/* The daemon's summary of our own group reaches up to now, past the last interval. NULL if it was reset meanwhile. */
static json_t *fetch_own_totals(const Stat *stat) {
    CLEANUP(client_close) Client client = client_make(stat->options);
    client.timeout_ns = MIN(client.timeout_ns, LAST_READ_TIMEOUT_NS);
    json_t *query = make_query(stat);
    json_push(&query, json_string("fresh=yes"));

    json_auto_t *totals = NULL;
    if (report_fetch(&client, "summary", query, &totals) != EXIT_OK || member_number(totals, "start") > stat->began)
        return NULL;
    /* Its gaps are those since the daemon's start. */
    json_t *gaps = json_object_get(stat->sum.document, "gaps");
    json_put(&totals, "gaps", gaps ? json_incref(gaps) : json_array());
    return TAKE(totals);
}

static json_t *finish_sum(const Stat *stat) {
    CLEANUP(client_close) Client client = client_make(stat->options);
    client.timeout_ns = MIN(client.timeout_ns, LAST_READ_TIMEOUT_NS);
    json_auto_t *summary = NULL;
    if (stat->has_metrics) {
        json_t *query = make_query(stat);
        json_push(&query, json_sprintf("from=%.6f", member_number(stat->sum.document, "start")));
        json_push(&query, json_sprintf("to=%.6f", member_number(stat->sum.document, "end")));
        if (report_fetch(&client, "summary", query, &summary) == EXIT_OK)
            sum_take_metrics(&stat->sum, summary);
    }
    return json_incref(stat->sum.document);
}

static int print_summary(const Stat *stat, bool interrupted) {
    json_auto_t *totals = interrupted && stat->own_group[0] ? fetch_own_totals(stat) : NULL;
    if (!totals)
        totals = finish_sum(stat);
    if (!totals)
        return interrupted ? COMPLAIN(EXIT_OK, "no interval has ended yet") : EXIT_OK;
    if (stat->own_group[0])
        json_put(&totals, "start", json_real(stat->began));
    putchar('\n');
    return counts_print("Summary", totals, stat->status, stat->options);
}

int verb_stat(Client *client, const Options *options) {
    bool csv = option_given(options, OPTION_CSV);
    CLEANUP(stat_clear) Stat stat = {.options = options, .control = client, .table = counts_table_make(csv)};
    CLEANUP(closep) int stop_fd = open_stop_signals();
    if (stop_fd < 0)
        return COMPLAIN(EXIT_FAILED, "cannot catch signals: %s", strerror(errno));
    CLEANUP(client_close) Client watch = client_make(options);
    watch.timeout_ns = INT64_MAX; /* an interval may take an hour */
    watch.interrupt_fd = client->interrupt_fd = stop_fd;

    stat.began = unix_now();
    int r = option_given(options, OPTION_EVENT) ? add_own_group(&stat) : EXIT_OK;
    stat.added = unix_now();
    if (r == EXIT_OK)
        r = refresh_status(&stat);
    if (r != EXIT_OK)
        return r == CLIENT_INTERRUPTED ? EXIT_OK : r;

    r = follow(&stat, &watch);
    bool interrupted = r == CLIENT_INTERRUPTED;
    if (interrupted)
        r = EXIT_OK;
    /* What was counted before a failure is still worth its summary. */
    if (!csv && !option_given(options, OPTION_JSON)) {
        int printed = print_summary(&stat, interrupted);
        r = r == EXIT_OK ? printed : r;
    }
    if (stat.own_group[0])
        client_release(client);
    return r;
}
