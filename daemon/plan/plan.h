/* The groups of a configuration, with their events resolved for one machine. Opens nothing. */
#pragma once

#include "expr/filter.h"
#include "plan/metric_set.h"
#include "plan/probe_layout.h"
#include "pmu/event.h"
#include "settings/settings.h"

#define GROUP_EVENT_LIMIT 64
#define SAMPLER_LIMIT 32
#define PROBE_LIMIT 32

/* Some of a group's events: bit i stands for events[i]. */
typedef uint64_t EventSet;

#define EVENT_SET_FOREACH(index, set) \
    for (uint64_t rest_##index = (set), index = 0; rest_##index && ((index) = bit_pop(&rest_##index), true);)

typedef enum TargetKind {
    TARGET_CPUS,
    TARGET_PROCESS,
    TARGET_THREAD,
    TARGET_CGROUPS,
    TARGET_PROBE, /* of totals alone */
} TargetKind;

typedef struct Target {
    TargetKind kind;
    pid_t task;
    CpuMask cpus;       /* empty for all but the isolated ones */
    char cgroups[1024]; /* globs, with spaces between */
    size_t max_cgroups;
    bool split_sockets;
} Target;

typedef struct GroupPlan {
    char name[SECTION_NAME_MAX];
    Target target;
    bool pinned;
    bool publish;
    Problem left_out; /* set for a disabled or faulty section, which has no events */
    bool faulty;
    bool uncounted;               /* takes no part in the plan of counters */
    char owner[SECTION_NAME_MAX]; /* the section whose presets may join it, "*" for [Daemon], or empty */
    VECTOR(Event) events;
} GroupPlan;

typedef struct SamplerPlan {
    /* Its events are the wanted one, and then what it may fall back to; with `memory`, all that it opens. */
    GroupPlan base;
    int64_t frequency, period; /* one of them is 0 */
    int64_t budget_ppm;
    int64_t top_functions;
    bool callchain;
    bool is_of_probe;
    uint64_t branches;
    char branches_holder[SECTION_NAME_MAX]; /* the sampler that it has left them to */
    MemoryChoice memory;
    EventSet leaders; /* each leads the event after it, and takes no samples */
    EventSet stores;
} SamplerPlan;

typedef struct ProbePlan {
    GroupPlan base;   /* its one event is the tracepoint */
    ProbeShape shape; /* but for what depends on the moment */
    char filter[FILTER_TEXT_MAX];
    char field[sizeof(((TraceField *)0)->name)];
} ProbePlan;

typedef struct Plan {
    VECTOR(GroupPlan) groups;
    VECTOR(SamplerPlan) samplers;
    VECTOR(ProbePlan) probes;
    MetricSet *metrics;
    unsigned reserve;
    Faults faults; /* those of the settings too */
} Plan;

typedef enum Strictness {
    PLAN_LENIENT, /* a likely misspelling of a tracepoint or alias costs that event */
    PLAN_STRICT,  /* it is a fault */
} Strictness;

int plan_make(Plan *plan, const Settings *settings, const Machine *machine, Strictness strictness);
void plan_clear(Plan *plan);

int group_plan_copy(GroupPlan *copy, const GroupPlan *group);
void group_plan_clear(GroupPlan *group);
bool group_plan_same_target(const GroupPlan *a, const GroupPlan *b);
bool group_plan_equal(const GroupPlan *a, const GroupPlan *b);

/* The events that this machine has, as far as is known without opening them. */
EventSet group_plan_present(const GroupPlan *group);
EventSet group_plan_of_kind(const GroupPlan *group, PmuKind kind);

static inline bool target_is_task(const Target *target) {
    return target->kind == TARGET_PROCESS || target->kind == TARGET_THREAD;
}

/* How the names of its families begin. */
static inline const char *target_family_prefix(TargetKind kind) {
    return kind == TARGET_CPUS ? "perf" : kind == TARGET_CGROUPS ? "perf_cgroup" : "perf_process";
}

/* The online CPUs that a CPU target stands for. */
CpuMask target_cpus(const Target *target, const Topology *topology);
