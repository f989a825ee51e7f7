/* One configured group, and the counters that serve it. Main thread only.
 *
 * A change has two steps. group_prepare() opens what is needed, and may fail or be abandoned with nothing disturbed.
 * group_commit() cannot fail. */
#pragma once

#include "count/attach.h"
#include "count/meter.h"

enum {
    TEND_RETRY = 1,   /* try again what failed for a reason that may pass */
    TEND_REOPEN = 2,  /* replace every counter that is bound to a CPU, as after a suspend */
    TEND_HOTPLUG = 4, /* a CPU may have gone and come back since the last read */
    TEND_PAUSED = 8,  /* hold no event; the time is lost */
};

typedef struct Group {
    GroupPlan plan;
    Totals *totals;
    CounterList counters;
    CounterList next; /* what replaces `counters`; a counter that stays is in both */
    bool prepared;
    bool started;
    bool paused, pausing; /* now, and once committed */

    /* With Cgroups=, which takes the place of `totals` for all but the counters. */
    CgroupRows *cgroups;
    Meter *meter, *next_meter;

    CpuMask cpus;
    TaskIdentity identity;
    bool target_gone;
    uint64_t checked_ticks, checked_enabled_ns; /* the task's CPU time by /proc and by its events; 0 for not yet */
    EventSet ever_open;
    Problem problem;   /* of the whole group */
    Problem *problems; /* of each event */
} Group;

/* `older` is the group of that name which it replaces, or NULL. */
Group *group_new(const GroupPlan *plan, const Group *older, const Machine *machine);
Group *group_free(Group *group);

int group_prepare(Group *group, const Machine *machine, unsigned flags, size_t descriptors_used);
void group_abandon(Group *group);

/* Retires the counters that go and starts those that come. Afterwards `next` has the old list, for
 * group_abandon() to free once no reader can see it. True if counters were replaced unasked. */
bool group_commit(Group *group);

bool group_wants_retry(const Group *group);

/* Reads its counters for the last time and closes them. */
void group_retire(Group *group);

/* True if the target task has just exited, or has lost its events. */
bool group_check_task(Group *group);

/* Those that it has, or will have once committed. */
static inline const CounterList *group_counters(const Group *group) {
    return group->prepared ? &group->next : &group->counters;
}

EventSet group_open_events(const Group *group);
size_t group_descriptors(const Group *group);
