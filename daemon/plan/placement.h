/* Which kernel groups a configured group needs, and where. */
#pragma once

#include "plan/plan.h"

typedef struct Placement {
    int cpu;     /* -1 for a task, where it stands for one kernel group on each thread */
    Place place; /* what it measures: for a shared PMU, more than its CPU */
    EventSet events;
    uint32_t core_type; /* on a hybrid CPU, the type of this CPU's PMU; otherwise 0 */
    uint32_t box_type;  /* that of a shared PMU; otherwise 0 */
} Placement;

typedef VECTOR(Placement) Placements;

int placements_make(Placements *placements, const GroupPlan *group, const Machine *machine);
void placements_clear(Placements *placements);

/* Descriptors for `events`; for a task, on each of its threads. */
size_t placements_descriptors(const Placements *placements, EventSet events);

/* Points an event that several PMUs have at the one of that place. */
void placement_aim(const Placement *placement, const Event *event, struct perf_event_attr *attr);

/* The attr that counts one event there, but for what a group's leader adds. */
struct perf_event_attr placement_attr(const Placement *placement, const GroupPlan *group, size_t event_index);
