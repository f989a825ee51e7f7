/* What a sampler asks the kernel for, and what it asks for next when that is refused. */
#pragma once

#include "plan/placement.h"

int sampler_plan_fill(SamplerPlan *plan, const SamplerValues *values, const DaemonValues *daemon,
                      const Machine *machine, Error *error);

/* A CPU has one filter for its branch records. Where two samplers differ, the earlier one goes without. */
void sampler_plans_share_branches(Plan *plan, const Machine *machine);

/* Whether both would open the same. */
bool sampler_plan_equal(const SamplerPlan *a, const SamplerPlan *b);

/* The CPUs that it has rings on, or would have. */
CpuMask sampler_cpus(const SamplerPlan *plan, const Machine *machine);

/* A place for each ring. A task has one on every CPU. */
int sampler_placements(Placements *placements, const SamplerPlan *plan, const Event *event, const Machine *machine);

typedef struct Pace {
    int64_t max_frequency; /* the kernel's */
    double slowdown;       /* the budget's; 1 or more */
} Pace;

/* `event` is one of the plan's. */
struct perf_event_attr sampler_attr(const SamplerPlan *plan, const Event *event, const Placement *placement, Pace pace);

/* Samples a second on a busy CPU; for a period of another event than time, a high guess. */
uint64_t attr_rate(const struct perf_event_attr *attr);

/* The dummy event that tells of tasks and mappings, or those flags on a sampler's own. */
struct perf_event_attr sideband_attr(bool with_data);
void sideband_ask(struct perf_event_attr *attr, bool with_data);

/* Gives up one thing after an open failed with `code`. `first` is the attr that it began with. False if nothing is
 * left to give up. */
bool sampler_step_down(struct perf_event_attr *attr, const struct perf_event_attr *first, const Event *event, int code);
