/* What the steps that make a plan share. */
#pragma once

#include "plan/plan.h"

/* Every event so far, to find two that would share a name. */
typedef struct Claim {
    size_t group, event;
    uint64_t family_hash;
} Claim;

typedef struct Planner {
    Plan *plan;
    const Settings *settings;
    const Machine *machine;
    Strictness strictness;
    VECTOR(Claim) claims;
} Planner;

/* Appends the section's group, with its own events. */
int planner_add_group(Planner *planner, const Section *section);

/* Takes the last group out again. */
GroupPlan planner_take_group(Planner *planner);

int planner_add_event(Planner *planner, size_t group_index, Event event, Error *error);

/* Adds the groups of presets, and those that metrics need, in as few kernel groups as the counters allow. */
typedef struct Binder Binder;
int planner_pack(Planner *planner, Binder *binder);
