#include "export/analysis.h"

#include "export/blocks.h"
#include "export/branch_report.h"
#include "export/cache_lines.h"
#include "export/json_parts.h"
#include "export/memory_report.h"
#include "export/pgo.h"
#include "export/profile.h"
#include "export/samples.h"
#include "export/timeline.h"
#include "export/top.h"

#define ANSWER_BYTES_LEAST ((size_t)64 << 20)
#define WINDOW (PARAMETER_RANGE | PARAMETER_SELECTION | PARAMETER_SECONDS)

static const Analysis analyses[] = {
    {"samples", analyse_samples, WINDOW | PARAMETER_PRETTY, BIT(LEDGER_STACKS)},
    {"timeline", analyse_timeline, WINDOW | PARAMETER_PRETTY, BIT(LEDGER_STACKS)},
    {"top", analyse_top, WINDOW | PARAMETER_RANKING | PARAMETER_LIMIT | PARAMETER_BASE | PARAMETER_PRETTY,
     BIT(LEDGER_STACKS)},
    {"profile", analyse_profile, WINDOW | PARAMETER_PROFILE, BIT(LEDGER_STACKS)},
    {"branches", analyse_branches, WINDOW | PARAMETER_LIMIT | PARAMETER_PRETTY, BIT(LEDGER_BRANCHES)},
    {"blocks", analyse_blocks, WINDOW | PARAMETER_LIMIT | PARAMETER_COLUMNS | PARAMETER_PRETTY, BIT(LEDGER_BRANCHES)},
    {"pgo", analyse_pgo, WINDOW | PARAMETER_PGO, BIT(LEDGER_BRANCHES)},
    {"memory", analyse_memory, WINDOW | PARAMETER_WAITERS | PARAMETER_LIMIT | PARAMETER_PRETTY,
     BIT(LEDGER_LEVELS) | BIT(LEDGER_WAITS)},
    {"cachelines", analyse_cache_lines, WINDOW | PARAMETER_LIMIT | PARAMETER_PRETTY, BIT(LEDGER_LINES)},
};

const Analysis *analysis_at(size_t index) {
    return index < ELEMENTS(analyses) ? &analyses[index] : NULL;
}

const Analysis *analysis_find(const char *name) {
    for (size_t i = 0; i < ELEMENTS(analyses); i++)
        if (streq(analyses[i].name, name))
            return &analyses[i];
    return NULL;
}

Omissions analysis_omissions(const Analysis *analysis, const Query *query) {
    bool filters = selection_filters(&query->selection);
    bool shows_tasks = analysis->ledgers & (BIT(LEDGER_STACKS) | BIT(LEDGER_LINES)) || subject_is_task(query->subject);
    return (Omissions){
        .times = !(query->given & PARAMETER_RANGE),
        .tasks = !filters && !shows_tasks,
        .cpus = !selection_filters_cpus(&query->selection),
        .ledgers = ~(analysis->ledgers | (filters ? (unsigned)BIT(LEDGER_STACKS) : 0)),
    };
}

static int check_recording(const Inquiry *inquiry) {
    const Query *query = inquiry->query;
    const Selection *selection = &query->selection;
    uint64_t fields = inquiry->archive->tracks.count > 0 ? 0 : UINT64_MAX;
    VECTOR_FOREACH(track, inquiry->archive->tracks)
        fields |= (*track)->fields;
    if (selection_filters_cpus(selection) && !(fields & PERF_SAMPLE_CPU))
        return FAIL(inquiry->error, -EINVAL, "this recording has no CPUs; perf record adds them with --sample-cpu");
    if ((selection_filters_cgroups(selection) ||
         (query->subject >= SUBJECT_UNIT && query->subject <= SUBJECT_CGROUP)) &&
        !(fields & PERF_SAMPLE_CGROUP))
        return FAIL(inquiry->error, -EINVAL, "this recording has no cgroups; perf record adds them with --all-cgroups");
    /* The clients of pprof send it unasked. */
    if (query->duration_ns > 0 && !query->as_pprof)
        return FAIL(inquiry->error, -EINVAL, "a recording has no seconds to come; use since, from or to");
    return 0;
}

int analysis_run(const Analysis *analysis, const Inquiry *inquiry) {
    const Archive *archive = inquiry->archive;
    int r = archive->resolver.sources.recorded ? check_recording(inquiry) : 0;
    if (r == 0)
        r = analysis->run(inquiry);
    if (archive->damage.text[0] && !inquiry->answer->about)
        inquiry->answer->about = json_pack("{so}", "damage", json_text(archive->damage.text));
    return r;
}

void answer_clear(Answer *answer) {
    buffer_clear(&answer->body);
    json_decref(TAKE(answer->about));
}

int inquiry_check_names(const Inquiry *inquiry) {
    const Selection *selection = &inquiry->query->selection;
    CLEANUP(tallies_clear) Dict tallies = DICT_OF(TallyRow, tally);
    Range served;
    if (inquiry->query->names_a_sampler || (!selection->event[0] && !selection->sampler[0]))
        return 0;
    LOCKED(&inquiry->archive->lock);
    if (selection_survey(inquiry->archive, &(Selection){.sees_all = selection->sees_all}, RANGE_ALL, &served,
                         &tallies) < 0)
        return -ENOMEM;
    DICT_FOREACH(TallyRow, row, tallies)
        if (selection_has_track(selection, row->track))
            return 0;

    error_format(inquiry->error, "there are no samples of \"%.60s\"%s",
                 selection->sampler[0] ? selection->sampler : selection->event,
                 tallies.count ? "; there are some of" : "");
    DICT_FOREACH(TallyRow, row, tallies)
        error_format(inquiry->error, "%s %s", inquiry->error->text,
                     selection->sampler[0] && row->track->sampler[0] ? row->track->sampler : row->track->event);
    return -ENOENT;
}

int inquiry_extract(const Inquiry *inquiry, Range range, Ledger ledger, Extract *extract) {
    Selection selection = inquiry->query->selection;
    selection.joins_accesses = ledger >= LEDGER_LEVELS;
    int r = extract_make(extract, inquiry->archive, &selection, range, ledger);
    if (r == 0 && !extract->track)
        r = inquiry_check_names(inquiry);
    return r < 0 ? r : extract_resolve(extract, &inquiry->archive->resolver);
}

json_t *json_quotient(double dividend, double divisor) {
    double quotient = divisor > 0 ? dividend / divisor : 0;
    return json_real(whole_part(quotient * 1e4 + (quotient < 0 ? -0.5 : 0.5)) / 1e4);
}

json_t *json_percent(double part, double whole) {
    return json_quotient(100 * part, whole);
}

json_t *inquiry_about(const Inquiry *inquiry, const Extract *extract) {
    json_t *about = json_identity(inquiry->host);
    const Track *track = extract->track;
    json_put(&about, "start", json_seconds(extract->served.from_ns));
    json_put(&about, "end", json_seconds(extract->served.to_ns));
    if (track && track->sampler[0])
        json_put(&about, "sampler", json_text(track->sampler));
    if (track)
        json_put(&about, "event", json_text(track->event));
    if (extract->earlier_event[0])
        json_put(&about, "earlier_event", json_text(extract->earlier_event));
    json_put(&about, "lost", json_count(extract->tally.lost));
    json_put(&about, "throttled", json_count(extract->tally.throttled));
    json_put(&about, "estimated_pct", json_percent((double)extract->estimated, (double)extract->weight));
    if (inquiry->archive->damage.text[0])
        json_put(&about, "damage", json_text(inquiry->archive->damage.text));
    return about;
}

int inquiry_answer(const Inquiry *inquiry, json_t *document) {
    Buffer *body = &inquiry->answer->body;
    int r = json_write(body, document, inquiry->query->pretty);
    buffer_add_char(body, '\n');
    return r < 0 ? r : buffer_status(body);
}

int inquiry_check_size(const Inquiry *inquiry, size_t size) {
    size_t limit = MAX(ANSWER_BYTES_LEAST, inquiry->archive->max_bytes);
    return size <= limit ? 0 : FAIL(inquiry->error, -EMSGSIZE, "the report is over %zu MiB; narrow it", limit >> 20);
}
