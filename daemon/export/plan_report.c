#include "export/plan_report.h"

#include "export/json_parts.h"
#include "plan/probe_plan.h"
#include "plan/sampler_plan.h"
#include "pmu/family.h"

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
}

static json_t *make_section(const GroupPlan *group, json_t *events, const Machine *machine) {
    Target target = group->target;
    target.cpus = target_cpus(&group->target, &machine->topology);
    json_t *entry = json_pack("{so so}", "target", json_target(&target), "events", events);
    json_put_problem(&entry, &group->left_out);
    return entry;
}

static json_t *make_group(const GroupPlan *group, const Machine *machine, size_t *descriptors) {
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

    return make_section(group, events, machine);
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

json_t *plan_report(const Plan *plan, const Machine *machine, const Host *host) {
    json_t *groups = json_object(), *samplers = json_object(), *probes = json_object();
    size_t descriptors = 0;
    VECTOR_FOREACH(group, plan->groups)
        json_put(&groups, group->name, make_group(group, machine, &descriptors));
    VECTOR_FOREACH(sampler, plan->samplers)
        json_put(&samplers, sampler->base.name, make_sampler(sampler, machine, &descriptors));
    VECTOR_FOREACH(probe, plan->probes)
        json_put(&probes, probe->base.name, make_probe(probe, machine, &descriptors));
    return json_pack("{sb so so sI so so so}", "valid", plan->faults.count == 0, "errors", json_faults(&plan->faults),
                     "cpu_id", json_text(host->cpu_id), "descriptors", (json_int_t)descriptors, "groups", groups,
                     "samplers", samplers, "probes", probes);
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
    if (group_cpus && !streq(text_of(event, "cpus"), group_cpus))
        buffer_addf(out, " cpus=%s", text_of(event, "cpus"));
    for (const char *const *key = (const char *const[]){"frequency", "period", "precision", NULL}; *key; key++)
        if (json_integer_value(json_object_get(event, *key)) > 0)
            buffer_addf(out, " %s=%lld", *key, json_integer_value(json_object_get(event, *key)));
    for (const char *const *key = (const char *const[]){"metric", "filter", NULL}; *key; key++)
        if (text_of(event, *key))
            buffer_addf(out, "  %s", text_of(event, *key));
    buffer_add_char(out, '\n');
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
        else if (cpus)
            buffer_addf(out, "[%s %s] on CPUs %s\n", type, name, cpus[0] ? cpus : "that are all offline");
        else
            buffer_addf(out, "[%s %s] on %s %d\n", type, name, json_object_iter_key(field),
                        (int)json_integer_value(json_object_iter_value(field)));
        json_array_foreach(json_object_get(group, "events"), index, event)
            add_event_text(event, cpus, out);
    }
}

void plan_report_text(json_t *report, Buffer *out) {
    add_sections_text(json_object_get(report, "groups"), "Group", out);
    add_sections_text(json_object_get(report, "samplers"), "Sampler", out);
    add_sections_text(json_object_get(report, "probes"), "Probe", out);
    buffer_addf(out, "CPU %s; %d descriptors, and more for each further thread of a process.\n",
                text_of(report, "cpu_id"), (int)json_integer_value(json_object_get(report, "descriptors")));
}
