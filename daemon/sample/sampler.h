/* One configured sampler. Main thread only. Any change of it is a new one, which opens before the old one closes. */
#pragma once

#include "plan/sampler_plan.h"
#include "sample/budget.h"
#include "sample/status.h"
#include "sample/tap.h"

typedef struct Sampler {
    SamplerPlan plan;
    Track *track;
    Tap tap;
    CpuMask cpus;
    TaskIdentity identity;
    bool paused, target_gone;
    Problem problem, lacks_branches;
    const char *limited_by;

    Budget budget;
    double opened_slowdown;
    Tally charged;
} Sampler;

/* What all samplers of one change open under. */
typedef struct Conditions {
    const Machine *machine;
    int64_t max_frequency;
    size_t ring_bytes_max;
    size_t descriptors_used;
    bool paused;
    bool can_read_losses;
    bool lacks_sideband; /* so that a sampler must tell of its own task's mappings */
} Conditions;

/* `older` is the one of that name which it replaces, or NULL. Fails for lack of memory alone. */
int sampler_new(const SamplerPlan *plan, const Sampler *older, const Conditions *conditions, Sampler **ret);
Sampler *sampler_free(Sampler *sampler);

SamplerStatus sampler_describe(const Sampler *sampler);

/* Logs what is new in `status`. `before` may be NULL. */
void sampler_log_changes(const SamplerStatus *before, const SamplerStatus *status);
