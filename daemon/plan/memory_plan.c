#include "plan/memory_plan.h"

#include <inttypes.h>

#include "common/text.h"

#define FACILITIES "Intel PEBS load latency, AMD IBS"
#define LOADS_PERIOD 100003
#define STORES_FOR_A_LOAD 100 /* a threshold passes few loads, and stores have none */
#define IBS_PERIOD_CYCLES ((int64_t)1 << 26)

/* All of a sampler's events go by one name, which has the threshold, so that results above two are never added up. */
static int add(SamplerPlan *plan, const char *pmu, const char *terms, const char *name, const Machine *machine,
               Error *error) {
    char text[EVENT_TEXT_MAX];
    Event event;
    TEXT_FORMAT(text, "%s/%s/", pmu, terms);
    int r = event_parse(machine, text, &event, error);
    if (r < 0)
        return r;
    TEXT_COPY(event.label.name, name);
    event.attr.precise_ip = event.kind == PMU_CORE;
    return VECTOR_PUSH(plan->base.events, event) ? 0 : -ENOMEM;
}

static int add_pebs(SamplerPlan *plan, const Pmu *pmu, int64_t min_latency, const Machine *machine, Error *error) {
    char loads[64], name[64] = "mem-stores";
    bool has_loads = plan->memory & MEMORY_LOADS && machine_has_alias(machine, pmu->name, "mem-loads");
    int r = 0;
    TEXT_FORMAT(loads, "mem-loads,ldlat=%" PRId64, min_latency);
    if (plan->memory & MEMORY_LOADS)
        TEXT_FORMAT(name, "mem-loads%s,ldlat=%" PRId64, plan->memory == MEMORY_BOTH ? "-stores" : "", min_latency);

    if (has_loads && machine_has_alias(machine, pmu->name, "mem-loads-aux")) {
        plan->leaders |= BIT(plan->base.events.count);
        r = add(plan, pmu->name, "mem-loads-aux", "mem-loads-aux", machine, error);
    }
    if (r == 0 && has_loads)
        r = add(plan, pmu->name, loads, name, machine, error);
    if (r == 0 && plan->memory & MEMORY_STORES && machine_has_alias(machine, pmu->name, "mem-stores")) {
        plan->stores |= BIT(plan->base.events.count);
        r = add(plan, pmu->name, "mem-stores", name, machine, error);
    }
    return r;
}

static int add_missing(SamplerPlan *plan, const Machine *machine) {
    Event event = {.label.name = "mem-loads", .kind = PMU_CORE};
    const char *remedy =
        "use a machine that has it, or set Enabled=no; Event=page-faults gives data addresses anywhere";
    if (machine_find_pmu(machine, "arm_spe_0"))
        problem_set(&event.missing, CAUSE_NOT_SUPPORTED, "use perf mem", "Arm SPE is not supported");
    else if (machine->core_pmu_count == 0)
        problem_set(&event.missing, CAUSE_NO_PMU, remedy,
                    "there is no memory sampling (" FACILITIES ") without a hardware PMU");
    else
        problem_set(&event.missing, CAUSE_NOT_SUPPORTED, remedy,
                    "this CPU or kernel offers no sampling of %s (" FACILITIES ")",
                    plan->memory == MEMORY_STORES ? "stores" : "loads");
    return VECTOR_PUSH(plan->base.events, event) ? 0 : -ENOMEM;
}

int memory_plan_fill(SamplerPlan *plan, int64_t min_latency, const Machine *machine, Error *error) {
    int64_t period = plan->memory == MEMORY_STORES ? LOADS_PERIOD * STORES_FOR_A_LOAD + 1 : LOADS_PERIOD;
    int r = 0;
    VECTOR_FOREACH(pmu, machine->pmus)
        if (r == 0 && pmu->kind == PMU_CORE)
            r = add_pebs(plan, pmu, min_latency, machine, error);
    if (r == 0 && plan->base.events.count == 0 && machine_find_pmu(machine, IBS_PMU)) {
        period = IBS_PERIOD_CYCLES;
        r = add(plan, IBS_PMU, "config=0", IBS_PMU, machine, error);
    }
    if (!plan->frequency && !plan->period)
        plan->period = period;
    return r == 0 && plan->base.events.count == 0 ? add_missing(plan, machine) : r;
}

int64_t memory_plan_period(const SamplerPlan *plan, const Event *event) {
    bool is_store = plan->stores & BIT(event - plan->base.events.items);
    return plan->memory == MEMORY_BOTH && is_store ? plan->period * STORES_FOR_A_LOAD + 1 : plan->period;
}
