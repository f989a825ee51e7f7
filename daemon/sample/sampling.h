/* All samplers. They change in the same steps as the groups, with the same flags. Main thread only. */
#pragma once

#include "count/group.h"
#include "sample/sampler.h"

typedef VECTOR(Ring *) RingList;
typedef VECTOR(Sampler *) SamplerList;

/* The dummy event that tells of tasks and mappings, for all samplers. */
typedef struct Sideband {
    Tap tap;
    CpuMask cpus;
    bool with_data;
} Sideband;

/* Zeroed, it has none. */
typedef struct Sampling {
    SamplerList samplers, next; /* during a change, one that stays is in both */
    Sideband sideband, next_sideband;
    bool replaces_sideband;
    RingList next_rings;
    const Plan *next_plan;
} Sampling;

int sampling_prepare(Sampling *sampling, const Plan *plan, const Machine *machine, unsigned flags);
void sampling_abandon(Sampling *sampling);

/* Drains the rings that go for the last time, and takes the list. With `gap`, news of tasks has been missed. */
typedef void (*RingsHandler)(void *userdata, RingList *rings, bool gap);
void sampling_commit(Sampling *sampling, RingsHandler hand_over, void *userdata);
void sampling_clear(Sampling *sampling);

/* With `fresh`, between the two steps, those that are new or changed. */
int sampling_describe(const Sampling *sampling, bool fresh, SamplerStatusList *statuses);

bool sampling_is_running(const Sampling *sampling);
bool sampling_wants_retry(const Sampling *sampling);
bool sampling_has_task_target(const Sampling *sampling);

/* Each is true if it is time to tend. */
bool sampling_check_tasks(Sampling *sampling);
bool sampling_charge(Sampling *sampling, double cost_a_sample_ns, int64_t elapsed_ns, unsigned cpu_count);
