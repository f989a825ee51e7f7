#include "export/json_parts.h"

#include "common/clock.h"
#include "plan/sampler_plan.h"
#include "pmu/branch_filter.h"

json_t *json_identity(const Host *host) {
    json_t *object = json_object();
    json_put(&object, "host", json_text(host->name));
    json_put(&object, "boot_id", json_text(host->boot_id));
    json_put(&object, "cpu_model", json_text(host->cpu_model));
    return object;
}

json_t *json_seconds(int64_t ns) {
    int64_t whole = ns / NS_PER_SECOND;
    return json_real((double)whole + (double)(ns % NS_PER_SECOND) / NS_PER_SECOND);
}

/* Rounded down, so that only a full count shows as 1. */
json_t *json_ratio(double ratio) {
    return json_real(whole_part(ratio * 1e6 + 1e-9) / 1e6);
}

json_t *json_cpus(const CpuMask *cpus) {
    CLEANUP(buffer_clear) Buffer text = {0};
    cpu_mask_format(cpus, &text);
    return json_string(buffer_text(&text));
}

json_t *json_target(const Target *target) {
    if (target->kind == TARGET_CGROUPS)
        return json_pack("{so so}", "cgroups", json_text(target->cgroups), "cpus", json_cpus(&target->cpus));
    if (target->kind == TARGET_CPUS)
        return json_pack("{so}", "cpus", json_cpus(&target->cpus));
    return json_pack("{si}", target->kind == TARGET_PROCESS ? "process" : "thread", target->task);
}

json_t *json_faults(const Faults *faults) {
    json_t *array = json_array();
    VECTOR_FOREACH(fault, faults->list)
        json_push(&array, json_pack("{so si so so}", "file", json_text(fault->file), "line", (int)fault->line,
                                    "section", json_text(fault->section), "message", json_text(fault->message)));
    return array;
}

json_t *json_counters(const Counters *counters, unsigned reserve) {
    static const char *const names[FIXED_COUNT] = {"cycles", "instructions", "ref-cycles", "slots"};
    json_t *fixed = json_array();
    EVENT_SET_FOREACH(i, counters->fixed)
        json_push(&fixed, json_string(names[i]));
    json_t *object = json_pack("{si so si sb}", "general", (int)counters->general, "fixed", fixed, "reserve",
                               (int)reserve, "assumed", !counters->is_measured);
    json_put_problem(&object, &counters->unsound);
    return object;
}

json_t *json_metric_inputs(const MetricSet *metrics, const char *group, bool with_hidden) {
    json_t *object = json_object();
    for (size_t i = 0; metrics && i < metrics->list.count; i++) {
        const Metric *metric = &metrics->list.items[i];
        if (!streq(metric->group, group) || !(metric->published || with_hidden))
            continue;
        json_t *events = json_array();
        VECTOR_FOREACH(name, metric->formula.events)
            json_push(&events, json_string(*name));
        json_put(&object, metric->name, events);
    }
    return object;
}

void json_put_place(json_t **object, const Place *place) {
    static const char *const names[] = {"cpu", "socket", "die", "core", "node"};
    const int32_t values[] = {place->cpu, place->socket, place->die, place->core, place->node};
    for (size_t i = 0; i < ELEMENTS(values); i++)
        if (values[i] != PLACE_NONE)
            json_put(object, names[i], json_integer(values[i]));
    if (place->core_type)
        json_put(object, "core_type", json_text(place_name(place->core_type)));
    if (place->box)
        json_put(object, "pmu", json_text(place_name(place->box)));
}

void json_put_problem(json_t **object, const Problem *problem) {
    if (!problem->cause)
        return;
    json_put(object, "cause", json_string(cause_name(problem->cause)));
    json_put(object, "reason", json_text(problem->reason));
    json_put(object, "remedy", json_string(problem->remedy));
}

void json_put_sampling(json_t **object, const struct perf_event_attr *attr) {
    if (attr->freq || attr_is_clock(attr))
        json_put(object, "frequency", json_count(attr_rate(attr)));
    if (!attr->freq)
        json_put(object, "period", json_count(attr->sample_period));
    json_put(object, "precision", json_count(attr->precise_ip));
    json_put(object, "callchain", json_boolean(attr->sample_type & PERF_SAMPLE_CALLCHAIN));
    if (!attr->branch_sample_type)
        return;

    json_t *filter = json_array();
    for (uint64_t rest = attr->branch_sample_type; rest; rest &= rest - 1)
        if (branch_filter_word(rest & -rest))
            json_push(&filter, json_string(branch_filter_word(rest & -rest)));
    json_put(object, "branches",
             json_pack("{so sb}", "filter", filter, "types",
                       (attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE) != 0));
}
