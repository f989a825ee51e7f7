#include "plan/demand.h"

#include "common/text.h"

#define NARROW_COUNTERS 4
#define NO_COUNTER (-1)
#define GENERAL_COUNTER FIXED_COUNT

static int counter_for(const Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    if (event->is_slots)
        return FIXED_SLOTS;
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config == PERF_COUNT_HW_CPU_CYCLES       ? FIXED_CYCLES
               : attr->config == PERF_COUNT_HW_INSTRUCTIONS   ? FIXED_INSTRUCTIONS
               : attr->config == PERF_COUNT_HW_REF_CPU_CYCLES ? FIXED_REF_CYCLES
                                                              : GENERAL_COUNTER;
    if (attr->type == PERF_TYPE_RAW && (uint16_t)attr->config == 0x3c) /* Intel's code for cycles */
        return FIXED_CYCLES;
    /* Intel's top-down shares are parts of one register beside slots. */
    return attr->type == PERF_TYPE_RAW && (attr->config & ~0x700ULL) == 0x8000 && text_after(event->pmu, "cpu")
               ? NO_COUNTER
               : GENERAL_COUNTER;
}

/* Intel's cores with eight counters, which are those with slots, keep these events to the first four. */
static bool is_narrow(const Event *event, const Counters *counters) {
    uint8_t code = (uint8_t)event->attr.config;
    bool is_listed =
        (code > 0 && code < 0x90 && code != 0x2e && code != 0x3c) || (code >= 0xa8 && code <= 0xbd) || code >= 0xd0;
    return counters->fixed & BIT(FIXED_SLOTS) &&
           (event->attr.type == PERF_TYPE_HW_CACHE || (event->attr.type == PERF_TYPE_RAW && is_listed));
}

static void add(Demand *demand, const Event *event, int counter) {
    const Counters *counters = &demand->machine->counters;
    size_t type = 0;
    VECTOR_FOREACH(pmu, demand->machine->pmus) {
        if (pmu->kind != PMU_CORE)
            continue;
        if (event->kind == PMU_CORE && !event->missing.cause && counter != NO_COUNTER && event_is_on(event, pmu)) {
            demand->narrow[type] += is_narrow(event, counters);
            if (counters->fixed & ~demand->fixed[type] & BIT(counter))
                demand->fixed[type] |= BIT(counter);
            else /* no general counter can count slots */
                demand->general[type] += counter == FIXED_SLOTS ? counters->general + 1 : 1;
        }
        type++;
    }
}

void demand_add_event(Demand *demand, const Event *event) {
    add(demand, event, counter_for(event));
}

void demand_add_group(Demand *demand, const GroupPlan *group) {
    VECTOR_FOREACH(event, group->events)
        demand_add_event(demand, event);
}

/* On many CPUs, precise samples need a general counter. */
static void add_sampler(Demand *demand, const GroupPlan *sampler) {
    VECTOR_FOREACH(event, sampler->events)
        add(demand, event, GENERAL_COUNTER);
}

void demand_add_samplers(Demand *demand, const Plan *plan) {
    VECTOR_FOREACH(sampler, plan->samplers)
        if (!sampler->base.uncounted)
            add_sampler(demand, &sampler->base);
}

Demand demand_of_plan(const Plan *plan, const Machine *machine) {
    Demand demand = {.machine = machine};
    demand_add_samplers(&demand, plan);
    VECTOR_FOREACH(group, plan->groups)
        if (!group->uncounted)
            demand_add_group(&demand, group);
    return demand;
}

unsigned demand_general(const Demand *demand) {
    unsigned most = 0;
    for (size_t type = 0; type < CORE_TYPE_LIMIT; type++)
        most = MAX(most, MAX(demand->general[type],
                             demand->narrow[type] > NARROW_COUNTERS ? demand->machine->counters.general + 1 : 0));
    return most;
}

static bool takes_turns(const GroupPlan *group) {
    return !group->pinned && group_plan_of_kind(group, PMU_CORE);
}

/* Each turn begins with another group, and ends at the first that does not fit. */
static bool runs_in_turn(const Plan *plan, const GroupPlan *group, size_t first, Demand demand) {
    size_t count = plan->groups.count + plan->samplers.count;
    for (size_t i = first;; i = (i + 1) % count) {
        bool is_group = i < plan->groups.count;
        const GroupPlan *next = is_group ? &plan->groups.items[i] : &plan->samplers.items[i - plan->groups.count].base;
        if (takes_turns(next))
            (is_group ? demand_add_group : add_sampler)(&demand, next);
        if (next == group || demand_general(&demand) > demand.machine->counters.general)
            return demand_general(&demand) <= demand.machine->counters.general;
    }
}

double demand_coverage(const Plan *plan, const GroupPlan *group, const Machine *machine) {
    Demand pinned = {.machine = machine};
    size_t turns = 0, runs = 0;
    VECTOR_FOREACH(other, plan->groups)
        if (other->pinned && (!group->pinned || other <= group))
            demand_add_group(&pinned, other);
    if (!takes_turns(group))
        return !group->pinned || demand_general(&pinned) <= machine->counters.general;
    for (size_t i = 0; i < plan->groups.count + plan->samplers.count; i++)
        if (takes_turns(i < plan->groups.count ? &plan->groups.items[i]
                                               : &plan->samplers.items[i - plan->groups.count].base)) {
            turns++;
            runs += runs_in_turn(plan, group, i, pinned);
        }
    return (double)runs / (double)MAX(turns, 1);
}
