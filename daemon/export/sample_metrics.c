#include "export/sample_metrics.h"

#include "common/clock.h"
#include "common/text.h"
#include "export/analyst.h"
#include "export/exposition.h"
#include "export/ranking.h"

#define TOP_WINDOW_NS NS_PER_MINUTE
#define LATENCY_FAMILY "perf_load_latency_cycles"

static void begin_series(Buffer *out, const char *name, const SamplerStatus *sampler, char *separator) {
    *separator = '{';
    buffer_add_text(out, name);
    exposition_label(out, separator, "sampler", sampler->name);
}

static bool has_series(const SamplerStatus *sampler) {
    return sampler->published && sampler->track && (sampler->state == STATE_COUNTING || sampler->state == STATE_EXITED);
}

static void write_totals(Buffer *out, const SamplerStatusList *samplers) {
    static const struct {
        const char *name, *help;
        size_t offset;
    } families[] = {
        {"perf_samples_total", "Samples taken", offsetof(Tally, samples)},
        {"perf_sampled_events_total", "Sum of the samples' periods, in the event's own unit", offsetof(Tally, period)},
        {"perf_samples_lost_total", "Samples lost", offsetof(Tally, lost)},
        {"perf_samples_throttled_total", "Times that the kernel throttled sampling", offsetof(Tally, throttled)},
    };
    for (size_t i = 0; i < ELEMENTS(families); i++) {
        exposition_header(out, families[i].name, "counter", families[i].help, NULL);
        VECTOR_FOREACH(sampler, *samplers) {
            if (!has_series(sampler))
                continue;
            Tally tally = track_lifetime(sampler->track);
            char separator;
            begin_series(out, families[i].name, sampler, &separator);
            exposition_label(out, &separator, "event", sampler->track->event);
            exposition_value(out, separator,
                             *(const uint64_t *)(const void *)((const char *)&tally + families[i].offset), 1);
        }
    }
}

/* Gathers a family's lines, so that it has a header only if it has a series. */
typedef struct Lines {
    const char *name, *help;
    Buffer text;
} Lines;

static void add_line(Lines *lines, const SamplerStatus *sampler, const char *label, const char *value, uint64_t count) {
    char separator;
    begin_series(&lines->text, lines->name, sampler, &separator);
    if (label)
        exposition_label(&lines->text, &separator, label, value);
    exposition_value(&lines->text, separator, count, 1);
}

static void write_lines(Buffer *out, Lines *lines, const char *type) {
    if (lines->text.size > 0)
        exposition_header(out, lines->name, type, lines->help, NULL);
    buffer_add(out, lines->text.data, lines->text.size);
    out->failed |= lines->text.failed;
    buffer_clear(&lines->text);
}

/* Hardware that does not tell must not look perfect. */
static bool any_mispredicted(const Details *details) {
    for (BranchType type = 0; type < BRANCH_TYPE_COUNT; type++)
        if (details->branches[type][1] > 0)
            return true;
    return false;
}

static void write_branches(Buffer *out, const SamplerStatusList *samplers) {
    Lines taken = {"perf_sampled_branches_total", "Taken branches in the records", {0}};
    Lines mispredicted = {"perf_sampled_branches_mispredicted_total", "Those that were mispredicted", {0}};
    Lines crossing = {"perf_sampled_branches_crossing_total", "Those that cross a boundary, under the widest", {0}};
    VECTOR_FOREACH(sampler, *samplers) {
        if (!has_series(sampler) || track_lifetime(sampler->track).branches == 0)
            continue;
        Details details = track_details(sampler->track);
        for (BranchType type = 0; type < BRANCH_TYPE_COUNT; type++) {
            const uint64_t *counts = details.branches[type];
            if (counts[0] + counts[1] == 0)
                continue;
            add_line(&taken, sampler, "type", branch_type_name(type), counts[0] + counts[1]);
            if (any_mispredicted(&details))
                add_line(&mispredicted, sampler, "type", branch_type_name(type), counts[1]);
        }
        add_line(&crossing, sampler, "boundary", "4k", details.crossings[CROSSING_4K]);
        add_line(&crossing, sampler, "boundary", "2m", details.crossings[CROSSING_2M]);
    }
    write_lines(out, &taken, "counter");
    write_lines(out, &mispredicted, "counter");
    write_lines(out, &crossing, "counter");
}

static void add_histogram_line(Buffer *out, const char *name, const SamplerStatus *sampler, Level level,
                               const char *bound, uint64_t value) {
    char separator;
    begin_series(out, name, sampler, &separator);
    exposition_label(out, &separator, "latency_of", track_latency_kind(sampler->track));
    exposition_label(out, &separator, "level", level_name(level));
    if (bound)
        exposition_label(out, &separator, "le", bound);
    exposition_value(out, separator, value, 1);
}

static void add_histogram(Buffer *out, const SamplerStatus *sampler, const Details *details, Level level) {
    uint64_t count = 0, below = 0;
    for (size_t i = 0; i < LATENCY_BUCKET_COUNT; i++)
        count += details->loads[level][i];
    if (count == 0)
        return;
    for (size_t i = 0; i < LATENCY_BUCKET_COUNT; i++) {
        char bound[16] = "+Inf";
        if (i < LATENCY_BUCKET_COUNT - 1)
            TEXT_FORMAT(bound, "%d", LATENCY_BOUND_LEAST << i);
        add_histogram_line(out, LATENCY_FAMILY "_bucket", sampler, level, bound, below += details->loads[level][i]);
    }
    add_histogram_line(out, LATENCY_FAMILY "_sum", sampler, level, NULL, details->latency[level]);
    add_histogram_line(out, LATENCY_FAMILY "_count", sampler, level, NULL, count);
}

static void write_loads(Buffer *out, const SamplerStatusList *samplers) {
    Lines latency = {LATENCY_FAMILY, "Latency of the sampled loads, by where the data was", {0}};
    Lines remote = {"perf_sampled_loads_remote_total", "Sampled loads that another node served", {0}};
    Lines contended = {
        "perf_sampled_loads_contended_total", "Sampled loads of a line that another core had modified", {0}};
    Lines threshold = {"perf_load_latency_threshold_cycles", "Faster loads are not sampled", {0}};
    Lines period = {"perf_load_sample_period", "Events for each sample of a load", {0}};
    VECTOR_FOREACH(sampler, *samplers) {
        Tally tally = has_series(sampler) ? track_lifetime(sampler->track) : (Tally){0};
        if (tally.accesses == 0 || !(sampler->track->fields & PERF_SAMPLE_DATA_SRC))
            continue;
        Details details = track_details(sampler->track);
        for (Level level = 0; level < LEVEL_COUNT; level++)
            add_histogram(&latency.text, sampler, &details, level);
        add_line(&remote, sampler, NULL, NULL, details.remote_loads);
        add_line(&contended, sampler, NULL, NULL, details.hitm_loads);
        add_line(&threshold, sampler, NULL, NULL, sampler->track->min_latency);
        uint64_t fixed = sampler->track->fixed_period;
        add_line(&period, sampler, NULL, NULL, fixed ? fixed : tally.period / MAX(tally.samples, 1));
    }
    write_lines(out, &latency, "histogram");
    write_lines(out, &remote, "counter");
    write_lines(out, &contended, "counter");
    write_lines(out, &threshold, "gauge");
    write_lines(out, &period, "gauge");
}

static void write_states(Buffer *out, const SamplerStatusList *samplers) {
    char separator;
    exposition_header(out, "perfstatd_sampler_state", "gauge", "The present state of a sampler", NULL);
    VECTOR_FOREACH(sampler, *samplers)
        if (sampler->published) {
            begin_series(out, "perfstatd_sampler_state", sampler, &separator);
            exposition_label(out, &separator, "state", sampler_state_name(sampler->state));
            exposition_value(out, separator, 1, 1);
        }
    exposition_header(out, "perfstatd_sampler_rate_limited", "gauge", "Whether the rate is lower than asked for", NULL);
    VECTOR_FOREACH(sampler, *samplers)
        if (sampler->published && sampler->state == STATE_COUNTING) {
            begin_series(out, "perfstatd_sampler_rate_limited", sampler, &separator);
            exposition_value(out, separator, sampler->limited_by != NULL, 1);
        }
}

void sample_metrics_write(Buffer *out, const Backend *backend, const Roster *roster) {
    if (roster->samplers.count == 0)
        return;
    write_totals(out, &roster->samplers);
    write_branches(out, &roster->samplers);
    write_loads(out, &roster->samplers);
    write_states(out, &roster->samplers);
    exposition_single(out, "perfstatd_sample_history_bytes", "gauge", "Memory that the samples hold",
                      (int64_t)backend->archive->bytes, 1);
    exposition_single(out, "perfstatd_sample_history_thinned_rows_total", "counter",
                      "Rows thinned out for SampleMemory=", (int64_t)backend->archive->thinned_rows, 1);
    analyst_add_top_metrics(backend->analyst, roster, out);
}

static double score_of(const Rank *rank, const void *unused) {
    (void)unused;
    return rank->is_named ? (double)rank->weights[0].self : 0;
}

static int write_top_of(Buffer *out, Archive *archive, const SamplerStatus *sampler) {
    CLEANUP(extract_clear) Extract extract = {0};
    CLEANUP(ranking_clear) Ranking ranking = ranking_make();
    Selection selection = {0};
    TEXT_COPY(selection.sampler, sampler->name);
    int r = extract_make(&extract, archive, &selection, (Range){clock_ns(CLOCK_REALTIME) - TOP_WINDOW_NS, INT64_MAX},
                         LEDGER_STACKS);
    if (r == 0)
        r = extract_resolve(&extract, &archive->resolver);
    if (r < 0 || (r = ranking_add(&ranking, &extract, SUBJECT_FUNCTION, 0)) < 0)
        return r;

    ranking_sort(&ranking, score_of, NULL);
    for (size_t i = 0; i < MIN(ranking.count, sampler->top_functions) && score_of(dict_at(&ranking, i), NULL) > 0;
         i++) {
        const Rank *rank = dict_at(&ranking, i);
        char separator;
        if (out->size == 0)
            exposition_header(out, "perf_sample_function_ratio", "gauge",
                              "A function's own share of the last minute's samples", NULL);
        begin_series(out, "perf_sample_function_ratio", sampler, &separator);
        exposition_label(out, &separator, "function", rank->name);
        exposition_label(out, &separator, "file", rank->image->shown_path);
        exposition_value(out, separator,
                         (uint64_t)(MIN(score_of(rank, NULL) / (double)extract.weight, 1) * NS_PER_SECOND), 1e-9);
    }
    return 0;
}

int sample_metrics_write_top(Buffer *out, Archive *archive, const Roster *roster) {
    int r = 0;
    VECTOR_FOREACH(sampler, roster->samplers)
        if (r == 0 && sampler->top_functions > 0)
            r = write_top_of(out, archive, sampler);
    return r < 0 ? r : buffer_status(out);
}
