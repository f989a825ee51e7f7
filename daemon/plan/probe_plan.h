/* A [Probe], resolved against the tracepoint's fields. */
#pragma once

#include "plan/plan.h"

/* A failure with a message is a fault of the line at `origin`. */
int probe_plan_fill(ProbePlan *plan, const ProbeValues *values, const Machine *machine, Origin *origin, Error *error);

/* The sampler that takes the stacks of the kept hits, under the probe's name. */
int probe_plan_sampler(const ProbePlan *plan, const DaemonValues *daemon, SamplerPlan *sampler);

bool probe_plan_equal(const ProbePlan *a, const ProbePlan *b);
size_t probe_plan_descriptors(const ProbePlan *plan, const Machine *machine);

/* The event that applies the filter on one CPU, where the shape has gates. */
struct perf_event_attr probe_gate_attr(const ProbePlan *plan);
