#include "export/self_metrics.h"

#include "common/clock.h"
#include "export/exposition.h"

/* `labels` are names and values in turn, and end in NULL. */
static void write_sample(Buffer *out, const char *name, const char *const *labels, uint64_t raw, double factor) {
    char separator = '{';
    buffer_add_text(out, name);
    for (; *labels; labels += 2)
        exposition_label(out, &separator, labels[0], labels[1]);
    exposition_value(out, separator, raw, factor);
}

static void write_info(Buffer *out, const char *name, const char *help, const char *const *labels) {
    exposition_header(out, name, "gauge", help, NULL);
    write_sample(out, name, labels, 1, 1);
}

static void write_states(Buffer *out, const GroupStatusList *groups, const char *name, const char *label) {
    exposition_header(out, name, "gauge", "The present state of a ", label);
    VECTOR_FOREACH(group, *groups)
        if (group->totals->published)
            write_sample(out, name,
                         (const char *[]){label, group->totals->name, "state", state_name(group->state), NULL}, 1, 1);
}

static void write_groups(Buffer *out, const GroupStatusList *groups) {
    write_states(out, groups, "perfstatd_group_state", "group");

    const char *name = "perfstatd_group_coverage_ratio";
    exposition_header(out, name, "gauge", "Share of the last interval that was counted", NULL);
    VECTOR_FOREACH(group, *groups) {
        double coverage = totals_coverage(group->totals);
        if (coverage >= 0 && group->totals->published)
            write_sample(out, name, (const char *[]){"group", group->totals->name, NULL},
                         (uint64_t)(coverage * NS_PER_SECOND), 1e-9);
    }

    name = "perfstatd_group_failed_events";
    exposition_header(out, name, "gauge", "Events that dropped out of a group", NULL);
    VECTOR_FOREACH(group, *groups) {
        unsigned failed = 0;
        for (size_t i = 0; i < group->totals->column_count; i++)
            failed += group->events[i].problem.cause != CAUSE_NONE;
        if (group->totals->published)
            write_sample(out, name, (const char *[]){"group", group->totals->name, NULL}, failed, 1);
    }
}

void self_metrics_write(Buffer *out, const Backend *backend, const Roster *roster, RollUp served,
                        size_t series_dropped) {
    Usage usage = backend->measure_usage(backend->userdata);
    StoreFigures figures = store_figures(backend->store);

    write_info(out, "perfstatd_host_info", "The CPU and its PMU",
               (const char *[]){"cpu_model", backend->host->cpu_model, "pmu", roster->pmu, NULL});
    write_info(out, "perfstatd_build_info", "The version", (const char *[]){"version", VERSION, NULL});
    write_info(out, "perfstatd_metrics_rollup_info", "The roll-up served",
               (const char *[]){"by", roll_up_name(served), NULL});
    exposition_single(out, "perfstatd_series_dropped", "gauge", "Series saved for MaxSeries=", (int64_t)series_dropped,
                      1);
    exposition_single(out, "perfstatd_cpu_seconds_total", "counter", "CPU time used", usage.cpu_ns, 1e-9);
    exposition_single(out, "perfstatd_resident_memory_bytes", "gauge", "Resident memory", usage.resident_bytes, 1);
    exposition_single(out, "perfstatd_open_descriptors", "gauge", "Open descriptors", usage.descriptors, 1);
    exposition_single(out, "perfstatd_intervals_total", "counter", "Intervals ended", (int64_t)figures.intervals, 1);
    exposition_single(out, "perfstatd_late_intervals_total", "counter", "Beats of the timer missed",
                      (int64_t)figures.late_intervals, 1);
    exposition_single(out, "perfstatd_history_bytes", "gauge", "Memory that the history holds",
                      (int64_t)figures.history_bytes, 1);
    exposition_single(out, "perfstatd_history_evicted_intervals_total", "counter",
                      "Intervals dropped early for HistoryMemory=", (int64_t)figures.history_evicted, 1);
    exposition_single(out, "perfstatd_paused", "gauge", "Whether the counters are lent to another tool", roster->paused,
                      1);
    exposition_single(out, "perfstatd_config_errors", "gauge", "Faults for which a section was left out",
                      (int64_t)roster->faults.count, 1);

    GroupStatusList groups = roster->groups, probes = {0};
    for (; groups.count > 0 && groups.items[groups.count - 1].totals->kind == TARGET_PROBE; probes.count++)
        probes.items = &groups.items[--groups.count];
    if (groups.count > 0)
        write_groups(out, &groups);
    if (probes.count > 0)
        write_states(out, &probes, "perfstatd_probe_state", "probe");
}
