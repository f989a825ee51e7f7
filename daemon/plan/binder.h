/* From [Metric] sections to formulas over the events of groups. */
#pragma once

#include "plan/planner.h"

/* Checks every metric, and adds the faults to the plan. */
int binder_new(const Planner *planner, Binder **ret);
Binder *binder_free(Binder *binder);
DEFINE_CLEANUP(Binder *, binder_free)

/* If it is the user's metric, and no group so far has all of its events, fills `group` with them. */
int binder_collect(Binder *binder, const Section *section, GroupPlan *group);

/* Makes the plan's metrics. */
int binder_bind_all(Binder *binder);
