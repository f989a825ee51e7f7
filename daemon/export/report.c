#include "export/report.h"

#include "common/nearest.h"
#include "export/json_counts.h"
#include "export/json_parts.h"
#include "export/json_status.h"
#include "export/rules.h"

static int write_document(const ReportRun *run, Buffer *out, json_t *document) {
    int r = json_write(out, document, run->query.pretty);
    buffer_add_char(out, '\n');
    return r < 0 ? r : buffer_status(out);
}

static json_t *counts_of(const ReportRun *run, const Frame *frame) {
    return json_counts(frame, &run->query, run->backend);
}

static int write_status(ReportRun *run, Buffer *out) {
    return write_document(run, out, json_status(run->backend, &run->query));
}

static int write_events(ReportRun *run, Buffer *out) {
    return write_document(run, out, json_events(run->backend, run->query.match));
}

static int write_topology(ReportRun *run, Buffer *out) {
    return write_document(run, out, json_topology(run->backend));
}

static int write_rules(ReportRun *run, Buffer *out) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(run->backend->store);
    return write_document(run, out, rules_make(roster));
}

static int write_snapshot(ReportRun *run, Buffer *out) {
    CLEANUP(frame_clear) Frame frame = {0};
    int r = store_last_interval(run->backend->store, run->query.range, &frame);
    if (r == 0)
        r = store_empty_frame(run->backend->store, &frame);
    return r < 0 ? r : write_document(run, out, counts_of(run, &frame));
}

static int sum_history(ReportRun *run, Frame *sum) {
    CLEANUP(frame_clear) Frame frame = {0};
    int r;
    while ((r = store_next_interval(run->backend->store, &run->cursor, run->query.range, &frame)) > 0)
        if (frame_accumulate(sum, &frame) < 0)
            return -ENOMEM;
    return r == 0 && sum->span.end_ns == 0 ? store_empty_frame(run->backend->store, sum) : r;
}

static int write_summary(ReportRun *run, Buffer *out) {
    CLEANUP(frame_clear) Frame frame = {0};
    if (run->query.fresh)
        run->backend->read_counters(run->backend->userdata);
    Moment now = moment_now();
    int r = run->query.given & PARAMETER_RANGE
                ? sum_history(run, &frame)
                : store_copy_summary(run->backend->store, run->query.fresh ? &now : NULL, &frame);
    return r < 0 ? r : write_document(run, out, counts_of(run, &frame));
}

/* The head is a document of its own with an empty array, cut open before the "]". */
static int open_intervals(const ReportRun *run, Buffer *out) {
    json_t *head = json_identity(run->backend->host);
    json_put(&head, "intervals", json_array());
    int r = json_write(out, head, run->query.pretty);
    if (r == 0)
        out->size = (size_t)((char *)memrchr(out->data, ']', out->size) - out->data);
    return r;
}

/* The timer's beats vary a little, so a span that falls short by a twentieth will do. */
static int take_step(ReportRun *run, Frame *sum) {
    CLEANUP(frame_clear) Frame next = {0};
    int64_t least_ns = run->query.step_ns / 20 * 19;
    int r;
    while ((r = store_next_interval(run->backend->store, &run->cursor, run->query.range, &next)) > 0) {
        if (sum->span.end_ns == 0 && next.span.end_ns - next.span.start_ns >= least_ns)
            SWAP(*sum, next);
        else if (frame_accumulate(sum, &next) < 0)
            return -ENOMEM;
        if (sum->span.end_ns - sum->span.start_ns >= least_ns)
            break;
    }
    return r < 0 ? r : sum->span.end_ns != 0;
}

static int write_intervals(ReportRun *run, Buffer *out) {
    CLEANUP(frame_clear) Frame frame = {0};
    int r = run->pieces == 0 ? open_intervals(run, out) : 0;
    if (r == 0)
        r = take_step(run, &frame);
    if (r < 0)
        return r;
    if (r == 0) {
        buffer_add_text(out, "]}\n");
        return buffer_status(out);
    }
    if (run->pieces > 0)
        buffer_add_text(out, run->query.pretty ? ",\n" : ",");
    r = json_write(out, counts_of(run, &frame), run->query.pretty);
    return r < 0 ? r : 1;
}

static int write_stream(ReportRun *run, Buffer *out) {
    CLEANUP(frame_clear) Frame frame = {0};
    int r = store_next_interval(run->backend->store, &run->cursor, run->query.range, &frame);
    if (r <= 0)
        return r;
    r = write_document(run, out, counts_of(run, &frame));
    return r < 0 ? r : 1;
}

#define COUNT_PARAMETERS (PARAMETER_BY | PARAMETER_GROUP | PARAMETER_RANGE | PARAMETER_PRETTY)

static const Report reports[] = {
    {"status", PARAMETER_PRETTY, false, write_status},
    {"events", PARAMETER_MATCH | PARAMETER_PRETTY, false, write_events},
    {"topology", PARAMETER_PRETTY, false, write_topology},
    {"rules", PARAMETER_PRETTY, false, write_rules},
    {"snapshot", COUNT_PARAMETERS, false, write_snapshot},
    {"summary", COUNT_PARAMETERS | PARAMETER_FRESH, false, write_summary},
    {"intervals", COUNT_PARAMETERS | PARAMETER_STEP, false, write_intervals},
    {"stream", COUNT_PARAMETERS, true, write_stream},
};

const char *report_name_at(size_t index) {
    if (index < ELEMENTS(reports))
        return reports[index].name;
    const Analysis *analysis = analysis_at(index - ELEMENTS(reports));
    return analysis ? analysis->name : NULL;
}

int report_init(ReportRun *run, const char *name, const Backend *backend) {
    *run = (ReportRun){.analysis = analysis_find(name), .backend = backend, .query = QUERY_DEFAULT};
    for (size_t i = 0; i < ELEMENTS(reports); i++)
        if (streq(reports[i].name, name))
            run->report = &reports[i];
    if (run->analysis)
        run->query.now_ns = backend->archive->end_ns;
    return run->report || run->analysis ? 0 : -ENOENT;
}

/* One that has been removed may still have samples, which only the analyst can look for. */
static int begin_analysis(ReportRun *run, Error *error) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(run->backend->store);
    Selection *selection = &run->query.selection;
    selection->sees_all = run->query.sees_all;
    VECTOR_FOREACH(sampler, roster->samplers)
        run->query.names_a_sampler |= sampler->track && selection_has_track(selection, sampler->track);
    int r = analyst_submit(run->backend->analyst, run->analysis, &run->query, &run->job);
    return r == -EBUSY ? FAIL(error, r, "too many reports are being made") : r;
}

int report_answer(const ReportRun *run, Answer **ret, Error *error) {
    if (!run->job->done)
        return -EAGAIN;
    *ret = &run->job->answer;
    *error = run->job->error;
    return run->job->result == -EAGAIN ? -ENOMEM : run->job->result;
}

static int check_groups(const ReportRun *run, Error *error) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(run->backend->store);
    VECTOR_FOREACH(name, run->query.groups) {
        const GroupStatus *found = roster_find(roster, *name);
        if (found && query_may_see(&run->query, found->totals))
            continue;
        Nearest nearest = {.wanted = *name};
        VECTOR_FOREACH(group, roster->groups)
            if (query_may_see(&run->query, group->totals))
                nearest_offer(&nearest, group->totals->name);
        return nearest.best[0]
                   ? FAIL(error, -ENOENT, "there is no group \"%.60s\"; did you mean \"%s\"?", *name, nearest.best)
                   : FAIL(error, -ENOENT, "there is no group \"%.60s\"", *name);
    }
    return 0;
}

int report_begin(ReportRun *run, Error *error) {
    Query *query = &run->query;
    int r = query_check(query, error);
    if (r < 0 || run->analysis)
        return r < 0 ? r : begin_analysis(run, error);

    if (run->report->follows) {
        store_add_watchers(run->backend->store, 1);
        run->watching = true;
    }
    run->cursor = store_cursor(run->backend->store);
    if (run->report->follows) {
        if (query->range.from_ns == INT64_MIN)
            run->cursor.next = run->cursor.expected = run->cursor.end;
        run->cursor.end = UINT64_MAX;
        query->pretty = false;
    }
    return check_groups(run, error);
}

int report_continue(ReportRun *run, Buffer *out) {
    int r = run->report->write(run, out);
    run->pieces += r > 0;
    return r;
}

void report_clear(ReportRun *run) {
    if (run->watching)
        store_add_watchers(run->backend->store, -1);
    job_unref(run->job);
    query_clear(&run->query);
    *run = (ReportRun){0};
}
