/* Stands in for daemon/kernel/: a PMU, a clock and tasks that a test controls. */
#pragma once

#include "common/cpu_mask.h"
#include "kernel/kernel.h"

typedef struct ScriptedEvent {
    bool open;
    struct perf_event_attr attr;
    int cpu, tid;
    int leader; /* its own descriptor if it leads */
    bool enabled, dead, in_error;
    uint64_t value, enabled_ns, running_ns;
} ScriptedEvent;

typedef struct Script {
    int64_t now_ns;
    VECTOR(ScriptedEvent) events; /* by descriptor */
    size_t open_count, opens;

    unsigned counters;      /* hardware events that fit in a group */
    unsigned free_counters; /* and that can run, beside the pinned ones of others */
    size_t descriptor_limit;
    int refusal; /* an errno for every open */
    int (*judge)(const struct perf_event_attr *attr, const struct perf_event_attr *leader); /* gives an errno, or 0 */
    bool lacks_inherit_thread;
    Privileges privileges;

    Task task;
    bool task_exists;
    ThreadList threads;
    void (*after_open)(void);
} Script;

extern Script script;

void script_reset(void);

/* Lets `wall_ns` pass. Each enabled group is due for `due_ns` and runs for `running_ns`, in which each of its events
 * counts `count`. */
void script_run(int64_t wall_ns, uint64_t due_ns, uint64_t running_ns, uint64_t count);

/* As the kernel does when a CPU goes offline. */
void script_kill_cpu(int cpu);

#define SCRIPT_FOREACH_OPEN(event)       \
    VECTOR_FOREACH(event, script.events) \
        if ((event)->open)
