/* How many of a core's counters groups and samplers take. Those on different CPUs are counted as if they met. */
#pragma once

#include "plan/plan.h"

typedef struct Demand {
    const Machine *machine;
    unsigned general[CORE_TYPE_LIMIT];
    unsigned narrow[CORE_TYPE_LIMIT]; /* those of them that only the first four can count */
    uint64_t fixed[CORE_TYPE_LIMIT];
} Demand;

void demand_add_event(Demand *demand, const Event *event);
void demand_add_group(Demand *demand, const GroupPlan *group);
void demand_add_samplers(Demand *demand, const Plan *plan);
Demand demand_of_plan(const Plan *plan, const Machine *machine);

/* On the core type that needs most. */
unsigned demand_general(const Demand *demand);

/* The share of the time for which a group will have its counters, as the kernel gives them out by turns. */
double demand_coverage(const Plan *plan, const GroupPlan *group, const Machine *machine);
