#include "plan/probe_plan.h"

#include "common/text.h"
#include "plan/cgroup_layout.h"
#include "pmu/fields.h"

static int choose_field(ProbePlan *plan, const ProbeValues *values, const TraceFieldList *fields, Origin *origin,
                        Error *error) {
    bool is_histogram = values->histogram.count > 0;
    const Item *name = is_histogram ? values->histogram.items : values->count_by.items;
    if (!name)
        return 0;
    *origin = name->origin;
    const TraceField *field = field_find(fields, name->text, error);
    if (!field)
        return -EINVAL;
    if (field->is_pointer)
        return FAIL(error, -EINVAL, "%s is a pointer, and addresses are not exported", field->name);
    if (is_histogram && field_is_text(&field->access))
        return FAIL(error, -EINVAL, "%s is text; use CountBy=", field->name);

    TEXT_COPY(plan->field, field->name);
    plan->shape.field = field->access;
    plan->shape.breakdown = is_histogram ? BREAKDOWN_HISTOGRAM : BREAKDOWN_VALUES;
    plan->shape.bin_count = is_histogram ? BUCKET_COUNT : (uint32_t)values->max_values + 1;
    plan->shape.has_gates |= !plan->shape.is_system_call && field->access.source < SOURCE_COMM;
    return 0;
}

static int compile_filter(ProbePlan *plan, const Item *text, const TraceFieldList *fields, Origin *origin,
                          Error *error) {
    Filter filter;
    int r = filter_parse(text->text, fields, &filter, error);
    *origin = text->origin;
    if (r < 0)
        return r == -ENOMEM ? r : FAIL(error, r, "Filter=, %s", error->text);
    TEXT_COPY(plan->filter, filter.text);
    if (plan->shape.is_system_call)
        plan->shape.filter = filter.table;
    plan->shape.has_gates = !plan->shape.is_system_call;
    return 0;
}

static int aim(ProbePlan *plan, const Item *cgroup, Origin *origin, Error *error) {
    Target *target = &plan->base.target;
    memset(&target->cpus, 0xff, sizeof(target->cpus));
    plan->shape.task = (uint32_t)target->task;
    plan->shape.is_thread = target->kind == TARGET_THREAD;
    if (!cgroup || streq(cgroup->text, "/"))
        return 0;
    size_t depth = 0;
    for (const char *letter = cgroup->text; *letter; letter++)
        depth += *letter == '/';
    *origin = cgroup->origin;
    if (!TEXT_COPY(plan->shape.cgroup, cgroup->text) || depth > CGROUP_DEPTH_LIMIT)
        return FAIL(error, -EINVAL, "Cgroup= may have %d characters and %d levels", PROBE_CGROUP_MAX - 1,
                    CGROUP_DEPTH_LIMIT);
    plan->shape.cgroup_length = (uint32_t)strlen(cgroup->text);
    target->kind = TARGET_CGROUPS;
    TEXT_COPY(target->cgroups, cgroup->text);
    return 0;
}

int probe_plan_fill(ProbePlan *plan, const ProbeValues *values, const Machine *machine, Origin *origin, Error *error) {
    const char *name = values->tracepoint.items->text;
    Event event;
    int r = aim(plan, values->cgroup.items, origin, error);
    if (r < 0)
        return r;
    *origin = values->tracepoint.items->origin;
    if (!strchr(name, ':') || strpbrk(name, " ,"))
        return FAIL(error, -EINVAL, "Tracepoint= takes one subsystem:name, as in sched:sched_switch");
    if ((r = event_parse(machine, name, &event, error)) < 0)
        return r;
    if (event.attr.type != PERF_TYPE_TRACEPOINT || !streq(event.label.canonical, name) ||
        !TEXT_COPY(plan->shape.tracepoint, strchr(name, ':') + 1))
        return FAIL(error, -EINVAL, "\"%s\" is no plain tracepoint; write subsystem:name", name);
    if (!VECTOR_PUSH(plan->base.events, event))
        return -ENOMEM;
    if (event.missing.cause)
        return 0;
    plan->shape.every = (uint64_t)values->every;
    plan->shape.tracepoint_id = event.attr.config;
    plan->shape.is_system_call = text_after(name, "syscalls:") != NULL;

    CLEANUP(buffer_clear) Buffer format = {0};
    CLEANUP(field_list_clear) TraceFieldList fields = {0};
    r = machine->tracepoints.read_format(name, &format);
    if (r == 0)
        r = buffer_text(&format) ? fields_parse(format.data, plan->shape.is_system_call, &fields) : -ENOMEM;
    if (r == 0 && values->filter.count > 0)
        r = compile_filter(plan, values->filter.items, &fields, origin, error);
    return r < 0 ? r : choose_field(plan, values, &fields, origin, error);
}

int probe_plan_sampler(const ProbePlan *plan, const DaemonValues *daemon, SamplerPlan *sampler) {
    *sampler = (SamplerPlan){.period = 1, .budget_ppm = daemon->budget_ppm, .callchain = true, .is_of_probe = true};
    if (group_plan_copy(&sampler->base, &plan->base) < 0)
        return -ENOMEM;
    sampler->base.target = (Target){.cpus = plan->base.target.cpus};
    Event *event = sampler->base.events.items;
    event->attr = (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT};
    TEXT_COPY(event->pmu, "software");
    return 0;
}

bool probe_plan_equal(const ProbePlan *a, const ProbePlan *b) {
    return group_plan_equal(&a->base, &b->base) && streq(a->filter, b->filter) && streq(a->field, b->field) &&
           memcmp((const void *)&a->shape, (const void *)&b->shape, sizeof(a->shape)) == 0;
}

size_t probe_plan_descriptors(const ProbePlan *plan, const Machine *machine) {
    size_t gates = plan->shape.has_gates ? cpu_mask_count(&machine->topology.online) : 0;
    return group_plan_present(&plan->base) ? PROBE_FD_COUNT + gates : 0;
}

struct perf_event_attr probe_gate_attr(const ProbePlan *plan) {
    /* With the period as a field, a tracepoint that counts nanoseconds still writes one record for a hit. */
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_TRACEPOINT,
                                    .config = plan->shape.tracepoint_id,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
                                    .disabled = 1,
                                    .watermark = 1,
                                    .wakeup_watermark = UINT32_MAX,
                                    .write_backward = 1};
}
