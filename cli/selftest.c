/* Has the daemon measure this very program while it does known work. */
#include <math.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "cli/known_work.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/verbs.h"
#include "common/text.h"

#define RIVALS 8

typedef enum Verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_UNSUPPORTED,
} Verdict;

typedef struct Trial {
    const json_t *before, *after; /* the report */
    const json_t *status;         /* of the section */
    const char *section;
    Error detail;
} Trial;

typedef struct Check {
    const char *title, *type, *settings; /* with ; between */
    size_t sections;
    void (*work)(void);
    const char *report;
    Verdict (*judge)(Trial *trial);
} Check;

static const json_t *row_of(const json_t *summary, const char *group) {
    return json_array_get(json_object_get(member_in(summary, "groups", group), "rows"), 0);
}

static Verdict judge_count(Trial *trial, const char *event, double expected, double tolerance) {
    const json_t *after = row_of(trial->after, trial->section);
    double count = json_number_value(member_in(after, "counts", event)) -
                   json_number_value(member_in(row_of(trial->before, trial->section), "counts", event));
    error_format(&trial->detail, "%.0f %s of %.0f, at %.0f%% coverage", count, event, expected,
                 100 * member_number(after, "coverage"));
    return fabs(count / expected - 1) <= tolerance ? VERDICT_PASS : VERDICT_FAIL;
}

static Verdict judge_faults(Trial *trial) {
    return judge_count(trial, "page-faults", KNOWN_PAGES, 0.2);
}

static Verdict judge_instructions(Trial *trial) {
    return judge_count(trial, "instructions:u", KNOWN_INSTRUCTIONS, 0.03);
}

static Verdict judge_turns(Trial *trial) {
    if (member_number(row_of(trial->after, trial->section), "coverage") == 1)
        return FAIL(&trial->detail, VERDICT_UNSUPPORTED, "the PMU has counters for all %d events", 3 * RIVALS);
    return judge_count(trial, "instructions:u", KNOWN_INSTRUCTIONS, 0.15);
}

static Verdict judge_top(Trial *trial) {
    const json_t *first = json_array_get(json_object_get(trial->after, "rows"), 0);
    if (member_text(trial->status, "reason")[0])
        return FAIL(&trial->detail, VERDICT_UNSUPPORTED, "%s", member_text(trial->status, "reason"));
    error_format(&trial->detail, "%.0f%% of %.0f samples in %s", member_number(first, "self_pct"),
                 member_number(trial->after, "samples"), first ? member_text(first, "function") : "nothing");
    return streq(member_text(first, "function"), "known_spin") && member_number(first, "self_pct") > 80 &&
                   member_number(trial->after, "samples") > 100
               ? VERDICT_PASS
               : VERDICT_FAIL;
}

static Verdict judge_branches(Trial *trial) {
    const char *lack = member_text(json_object_get(trial->status, "branches"), "reason");
    double all = member_number(trial->after, "branches"), missed = member_number(trial->after, "mispredicted");
    if (lack[0] || member_text(trial->after, "note")[0])
        return FAIL(&trial->detail, VERDICT_UNSUPPORTED, "%s", lack[0] ? lack : member_text(trial->after, "note"));
    error_format(&trial->detail, "%.0f of %.0f taken branches mispredicted, by a coin's toss", missed, all);
    return all > 1000 && missed > 0.05 * all && missed < 0.6 * all ? VERDICT_PASS : VERDICT_FAIL;
}

static Verdict judge_latency(Trial *trial) {
    double loads = member_number(trial->after, "loads"), slow = member_number(trial->after, "p90");
    error_format(&trial->detail, "%.0f loads of a pointer chase, with a p90 of %.0f cycles", loads, slow);
    return loads > 20 && slow > 60 ? VERDICT_PASS : VERDICT_FAIL;
}

static Verdict judge_sharing(Trial *trial) {
    const json_t *line = json_array_get(json_object_get(trial->after, "lines"), 0);
    error_format(&trial->detail, "two threads on one line: %s",
                 line ? member_text(line, "verdict") : "no contention seen");
    return line && !streq(member_text(line, "verdict"), "true_sharing") ? VERDICT_PASS : VERDICT_FAIL;
}

static const Check checks[] = {
    {"software counting", "group", "Events=page-faults", 1, known_faults, "summary", judge_faults},
    {"counting", "group", "Events=instructions:u", 1, known_instructions, "summary", judge_instructions},
    {"multiplexing", "group", "Events=instructions:u instructions/name=rival1/u instructions/name=rival2/u", RIVALS,
     known_instructions, "summary", judge_turns},
    {"timer sampling", "sampler", "Event=cpu-clock;Frequency=499;Budget=100%", 1, known_spin, "top", judge_top},
    {"sampling", "sampler", "Event=cycles;Frequency=499;Budget=100%", 1, known_spin, "top", judge_top},
    {"branches", "sampler", "Branches=any;Frequency=499;Budget=100%", 1, known_coin, "branches", judge_branches},
    {"load latency", "sampler", "Memory=loads;Frequency=3999;Budget=100%", 1, known_chase, "memory", judge_latency},
    {"cache lines", "sampler", "Memory=both;Frequency=3999;Budget=100%", 1, known_sharing, "cachelines", judge_sharing},
};

static int add_section(Client *client, const Check *check, const char *name) {
    json_t *settings = json_array();
    json_push(&settings, json_sprintf("Process=%d", (int)getpid()));
    for (const char *at = check->settings; *at; at += strspn(at, ";")) {
        json_push(&settings, json_stringn(at, strcspn(at, ";")));
        at += strcspn(at, ";");
    }
    return client_call(client, "Add",
                       json_pack("{ss ss so sb sb}", "type", check->type, "name", name, "settings", settings, "hold",
                                 true, "force", true),
                       NULL);
}

static int fetch(Client *client, const Check *check, const char *name, json_t **ret) {
    json_t *query = json_array();
    json_push(&query, json_sprintf("%s=%s", check->type, name));
    if (streq(check->type, "group"))
        json_push(&query, json_string("fresh=yes"));
    return report_fetch(client, check->report, query, ret);
}

static int run_check(const Options *options, const Check *check, Verdict *verdict, Trial *trial) {
    CLEANUP(client_close) Client client = client_make(options);
    json_auto_t *before = NULL, *after = NULL, *status = NULL;
    bool is_group = streq(check->type, "group");
    char name[64];
    int r = EXIT_OK;
    client.refusal = &trial->detail;
    for (size_t i = 0; r == EXIT_OK && i < check->sections; i++) {
        TEXT_FORMAT(name, "selftest-%d-%d-%zu", (int)getpid(), (int)(check - checks), i);
        r = add_section(&client, check, name);
    }
    *verdict = VERDICT_UNSUPPORTED;
    if (r == EXIT_OK && is_group)
        r = fetch(&client, check, name, &before);
    if (r == EXIT_OK) {
        check->work();
        r = fetch(&client, check, name, &after);
    }
    if (r == EXIT_OK && (r = client_call(&client, "Status", json_object(), &status)) == EXIT_OK) {
        *trial = (Trial){before, after, member_in(status, is_group ? "groups" : "samplers", name), name, {""}};
        *verdict = check->judge(trial);
    }
    client_release(&client);
    return trial->detail.text[0] ? EXIT_OK : r;
}

/* The daemon's refusal names a section that is ours, and a remedy, which a bug report does not need. */
static const char *shorten(char *detail) {
    char *start = detail[0] == '[' ? strstr(detail, ": ") : NULL, *end = strstr(detail, ". Remedy:");
    if (end)
        *end = '\0';
    return start && (!end || start < end) ? start + 2 : detail;
}

int verb_selftest(Client *client, const Options *options) {
    static const char *const words[] = {"pass", "fail", "unsupported"};
    static const Style styles[] = {STYLE_GOOD, STYLE_BAD, STYLE_DIM};
    json_auto_t *status = NULL;
    struct utsname system;
    int r = client_call(client, "Status", json_object(), &status), result = EXIT_OK;
    if (r != EXIT_OK)
        return r;
    if (json_is_true(json_object_get(status, "paused")))
        return COMPLAIN(EXIT_FAILED, "the daemon is paused; run perfstatctl resume first");
    uname(&system);
    const json_t *counters = json_object_get(status, "counters");
    print_line(STYLE_BOLD, "perfstatd %s, Linux %s on %s, %s, PMU %s with %g general counters free",
               member_text(status, "version"), system.release, system.machine, member_text(status, "cpu_model"),
               member_text(status, "pmu"), member_number(counters, "general"));
    if (member_text(counters, "reason")[0]) {
        print_line(STYLE_BAD, "%-12s %-18s %s", "fail", "the PMU", member_text(counters, "reason"));
        result = EXIT_FAILED;
    }

    for (const Check *check = checks; check < checks + ELEMENTS(checks); check++) {
        Verdict verdict;
        Trial trial = {0};
        if ((r = output_flush()) != EXIT_OK || (r = run_check(options, check, &verdict, &trial)) != EXIT_OK)
            return r;
        print_styled(styles[verdict], "%-12s", words[verdict]);
        print_line(STYLE_PLAIN, " %-18s %s", check->title, shorten(trial.detail.text));
        result = verdict == VERDICT_FAIL ? EXIT_FAILED : result;
    }
    return result;
}
