#include "export/plan_report.h"

#include "export/json_parts.h"
#include "plan/demand.h"
#include "plan/probe_plan.h"
#include "plan/sampler_plan.h"
#include "pmu/family.h"
#include "store/frame.h"

static json_t *hexadecimal(unsigned long long number) {
    return json_sprintf("0x%llx", number);
}

static void put_encoding(json_t **entry, const Event *event, const struct perf_event_attr *attr) {
    json_put(entry, "pmu", json_string(event->pmu[0] ? event->pmu : "cpu"));
    json_put(entry, "type", json_integer(attr->type));
    json_put(entry, "config", hexadecimal(attr->config));
    json_put(entry, "config1", hexadecimal(attr->config1));
    json_put(entry, "config2", hexadecimal(attr->config2));
    json_put(entry, "exclude_user", json_boolean(attr->exclude_user));
    json_put(entry, "exclude_kernel", json_boolean(attr->exclude_kernel));
}

/* One for each PMU that the event opens on. */
static json_t *list_encodings(const GroupPlan *group, size_t index, const Placements *placements) {
    json_t *encodings = json_object();
    VECTOR_FOREACH(placement, *placements) {
        if (!(placement->events & BIT(index)))
            continue;
        struct perf_event_attr attr = placement_attr(placement, group, index);
        json_put(&encodings, place_name(placement->place.box ? placement->place.box : placement->place.core_type),
                 json_pack("{si so}", "type", (int)attr.type, "config", hexadecimal(attr.config)));
    }
    return encodings;
}

/* On a hybrid CPU, the attr is that of the first core type. */
static void put_attr(json_t **entry, const GroupPlan *group, size_t index, const Placements *placements) {
    const Event *event = &group->events.items[index];
    const Placement *first = NULL;
    CpuMask cpus = {0};
    VECTOR_FOREACH(placement, *placements)
        if (placement->events & BIT(index)) {
            first = first ? first : placement;
            if (placement->cpu >= 0)
                cpu_mask_set(&cpus, placement->cpu);
        }

    struct perf_event_attr attr = placement_attr(first ? first : &(Placement){0}, group, index);
    put_encoding(entry, event, &attr);
    if (!target_is_task(&group->target))
        json_put(entry, "cpus", json_cpus(&cpus));
    if (event->on_every_box || (first && first->core_type))
        json_put(entry, "encodings", list_encodings(group, index, placements));
}

static json_t *make_section(const GroupPlan *group, json_t *events, const Machine *machine) {
    Target target = group->target;
    target.cpus = target_cpus(&group->target, &machine->topology);
    json_t *entry = json_pack("{so so}", "target", json_target(&target), "events", events);
    json_put_problem(&entry, &group->left_out);
    return entry;
}

/* The series of the host and of tasks. Those of cgroups depend on what runs. */
typedef struct Census {
    const Plan *plan;
    RollUp by;
    StringList families;
    size_t series;
} Census;

static int count_rows(const Census *census, const Placements *placements, EventSet events) {
    CLEANUP(rows_clear) Rows rows = {.width = 1};
    VECTOR_FOREACH(placement, *placements)
        if (placement->events & events && !rows_find(&rows, &(RowKey){place_roll_up(placement->place, census->by), 0}))
            return -ENOMEM;
    return (int)rows.keys.count;
}

static int count_series(Census *census, const GroupPlan *group, const Placements *placements, EventSet present) {
    int r = 0;
    if (!group->publish || group->target.kind == TARGET_CGROUPS)
        return 0;
    EVENT_SET_FOREACH(i, present) {
        Family family;
        family_of(&group->events.items[i].label, group->target.kind == TARGET_CPUS ? "" : group->name, &family);
        if (string_list_contains(&census->families, family.name))
            continue;
        if (string_list_add(&census->families, family.name) < 0 || (r = count_rows(census, placements, BIT(i))) < 0)
            return -ENOMEM;
        census->series += r > 0 ? (size_t)r + 2 : 0;
    }
    VECTOR_FOREACH(metric, census->plan->metrics->list)
        EVENT_SET_FOREACH(i, streq(metric->group, group->name) ? present : 0)
            if (streq(group->events.items[i].label.name, metric->formula.events.items[0])) {
                if ((r = count_rows(census, placements, BIT(i))) < 0)
                    return r;
                census->series += (size_t)r;
            }
    return 0;
}

static json_t *make_group(const GroupPlan *group, const Machine *machine, Census *census, size_t *descriptors) {
    CLEANUP(placements_clear) Placements placements = {0};
    if (placements_make(&placements, group, machine) < 0)
        return NULL;

    json_t *events = json_array();
    EventSet present = 0;
    for (size_t i = 0; i < group->events.count; i++) {
        const Event *event = &group->events.items[i];
        Problem missing = event_lack(event, machine);
        Family family;
        family_of(&event->label, target_family_prefix(group->target.kind), &family);
        json_t *entry = json_pack("{ss ss}", "name", event->label.name, "metric", family.name);
        if (!event->missing.cause)
            put_attr(&entry, group, i, &placements);
        json_put_problem(&entry, &missing);
        json_push(&events, entry);
        present |= missing.cause ? 0 : BIT(i);
    }
    *descriptors += placements_descriptors(&placements, present);

    json_auto_t *entry = make_section(group, events, machine);
    if (present)
        json_put(&entry, "coverage",
                 json_ratio(machine->core_pmu_count ? demand_coverage(census->plan, group, machine) : 1));
    json_put(&entry, "metrics", json_metric_inputs(census->plan->metrics, group->name, true));
    return count_series(census, group, &placements, present) < 0 ? NULL : TAKE(entry);
}

/* An entry for each kind of core. */
static void add_sampled_event(json_t **events, const SamplerPlan *plan, const Event *event, const Machine *machine,
                              size_t *descriptors) {
    CLEANUP(placements_clear) Placements placements = {0};
    Problem lack = event_lack(event, machine);
    if (lack.cause || sampler_placements(&placements, plan, event, machine) < 0) {
        json_t *entry = lack.cause ? json_pack("{ss}", "name", event->label.name) : NULL;
        json_put_problem(&entry, &lack);
        json_push(events, entry);
    }
    *descriptors = *descriptors && !plan->memory ? *descriptors : *descriptors + placements.count;
    for (size_t first = 0, end; first < placements.count; first = end) {
        CpuMask cpus = {0};
        for (end = first;
             end < placements.count && placements.items[end].core_type == placements.items[first].core_type; end++)
            cpu_mask_set(&cpus, placements.items[end].cpu);
        struct perf_event_attr attr = sampler_attr(plan, event, &placements.items[first], (Pace){INT64_MAX, 1});
        json_t *entry = json_pack("{ss so}", "name", event->label.name, "cpus", json_cpus(&cpus));
        put_encoding(&entry, event, &attr);
        json_put_sampling(&entry, &attr);
        json_put(&entry, "sample_type", hexadecimal(attr.sample_type));
        json_put(&entry, "branch_sample_type", hexadecimal(attr.branch_sample_type));
        json_push(events, entry);
    }
}

static json_t *make_sampler(const SamplerPlan *plan, const Machine *machine, size_t *descriptors) {
    json_t *events = json_array();
    size_t rings = 0;
    VECTOR_FOREACH(event, plan->base.events)
        add_sampled_event(&events, plan, event, machine, &rings);
    *descriptors += rings;
    return make_section(&plan->base, events, machine);
}

static json_t *make_probe(const ProbePlan *plan, const Machine *machine, size_t *descriptors) {
    json_t *events = json_array();
    VECTOR_FOREACH(event, plan->base.events) {
        json_t *entry = json_pack("{ss}", "name", event->label.name);
        put_encoding(&entry, event, &event->attr);
        if (plan->filter[0])
            json_put(&entry, "filter", json_text(plan->filter));
        json_put_problem(&entry, &event->missing);
        json_push(&events, entry);
    }
    *descriptors += probe_plan_descriptors(plan, machine);
    return make_section(&plan->base, events, machine);
}

json_t *plan_report(const Plan *plan, RollUp by, const Machine *machine, const Host *host) {
    json_t *groups = json_object(), *samplers = json_object(), *probes = json_object();
    size_t descriptors = 0;
    Census census = {.plan = plan, .by = by};
    Demand demand = demand_of_plan(plan, machine);
    json_t *counters = json_counters(&machine->counters, plan->reserve);
    json_put(&counters, "used", json_integer(demand_general(&demand)));
    VECTOR_FOREACH(group, plan->groups)
        json_put(&groups, group->name, make_group(group, machine, &census, &descriptors));
    VECTOR_FOREACH(sampler, plan->samplers)
        json_put(&samplers, sampler->base.name, make_sampler(sampler, machine, &descriptors));
    VECTOR_FOREACH(probe, plan->probes)
        json_put(&probes, probe->base.name, make_probe(probe, machine, &descriptors));
    string_list_clear(&census.families);
    return json_pack("{sb so so so sI sI so so so}", "valid", plan->faults.count == 0, "errors",
                     json_faults(&plan->faults), "cpu_id", json_text(host->cpu_id), "counters", counters, "series",
                     (json_int_t)census.series, "descriptors", (json_int_t)descriptors, "groups", groups, "samplers",
                     samplers, "probes", probes);
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void add_event_text(const json_t *event, const char *group_cpus, Buffer *out) {
    buffer_addf(out, "  %-32s", text_of(event, "name"));
    if (text_of(event, "reason")) {
        buffer_addf(out, " drops out: %s\n", text_of(event, "reason"));
        return;
    }
    buffer_addf(out, " type=%d config=%s", (int)json_integer_value(json_object_get(event, "type")),
                text_of(event, "config"));
    for (const char *const *key = (const char *const[]){"config1", "config2", NULL}; *key; key++)
        if (!streq(text_of(event, *key), "0x0"))
            buffer_addf(out, " %s=%s", *key, text_of(event, *key));
    for (const char *const *key = (const char *const[]){"exclude_user", "exclude_kernel", NULL}; *key; key++)
        if (json_is_true(json_object_get(event, *key)))
            buffer_addf(out, " %s", *key);
    if (json_object_size(json_object_get(event, "encodings")) > 1)
        buffer_addf(out, " pmus=%zu", json_object_size(json_object_get(event, "encodings")));
    if (group_cpus && text_of(event, "cpus") && !streq(text_of(event, "cpus"), group_cpus))
        buffer_addf(out, " cpus=%s", text_of(event, "cpus"));
    for (const char *const *key = (const char *const[]){"frequency", "period", "precision", NULL}; *key; key++)
        if (json_integer_value(json_object_get(event, *key)) > 0)
            buffer_addf(out, " %s=%lld", *key, json_integer_value(json_object_get(event, *key)));
    for (const char *const *key = (const char *const[]){"metric", "filter", NULL}; *key; key++)
        if (text_of(event, *key))
            buffer_addf(out, "  %s", text_of(event, *key));
    buffer_add_char(out, '\n');
}

static void add_metrics_text(const json_t *group, Buffer *out) {
    const json_t *coverage = json_object_get(group, "coverage");
    const char *name, *lead = "  metrics:";
    json_t *inputs;
    json_object_foreach(json_object_get(group, "metrics"), name, inputs) {
        buffer_addf(out, "%s %s", lead, name);
        lead = "";
    }
    buffer_add_text(out, lead[0] ? "" : "\n");
    if (coverage)
        buffer_addf(out, "  expected coverage: %.0f%%%s\n", 100 * json_number_value(coverage),
                    json_number_value(coverage) > 0 ? ""
                                                    : "; some events will drop out, unless the NMI watchdog is off");
}

static int number_of(const json_t *object, const char *key) {
    return (int)json_integer_value(json_object_get(object, key));
}

static void add_sections_text(json_t *sections, const char *type, Buffer *out) {
    const char *name;
    json_t *group, *event;
    size_t index;

    json_object_foreach(sections, name, group) {
        json_t *target = json_object_get(group, "target");
        void *field = json_object_iter(target);
        const char *cpus = text_of(target, "cpus");
        if (text_of(group, "reason"))
            buffer_addf(out, "[%s %s] is left out: %s\n", type, name, text_of(group, "reason"));
        else if (text_of(target, "cgroups"))
            buffer_addf(out, "[%s %s] on cgroups %s\n", type, name, text_of(target, "cgroups"));
        else if (cpus)
            buffer_addf(out, "[%s %s] on CPUs %s\n", type, name, cpus[0] ? cpus : "that are all offline");
        else
            buffer_addf(out, "[%s %s] on %s %d\n", type, name, json_object_iter_key(field),
                        (int)json_integer_value(json_object_iter_value(field)));
        json_array_foreach(json_object_get(group, "events"), index, event)
            add_event_text(event, cpus, out);
        add_metrics_text(group, out);
    }
}

void plan_report_text(json_t *report, Buffer *out) {
    add_sections_text(json_object_get(report, "groups"), "Group", out);
    add_sections_text(json_object_get(report, "samplers"), "Sampler", out);
    add_sections_text(json_object_get(report, "probes"), "Probe", out);
    const json_t *counters = json_object_get(report, "counters");
    buffer_addf(out, "CPU %s, assumed to have %d general counters free. The plan uses %d, and Reserve= is %d.\n",
                text_of(report, "cpu_id"), number_of(counters, "general"), number_of(counters, "used"),
                number_of(counters, "reserve"));
    buffer_addf(out, "%d descriptors, and more for each further thread of a process.\n",
                number_of(report, "descriptors"));
    buffer_addf(out, "%d series of counts and metrics, and more for each cgroup, sampler and probe.\n",
                number_of(report, "series"));
}
