/* The events by which this CPU samples loads and stores. */
#pragma once

#include "plan/plan.h"

/* Adds them, or one that is missing and says why. Sets the rate if none is given. */
int memory_plan_fill(SamplerPlan *plan, int64_t min_latency, const Machine *machine, Error *error);

/* The period of one of them. */
int64_t memory_plan_period(const SamplerPlan *plan, const Event *event);
