/* Opens a group on a thread, or on every thread of a process, each exactly once. */
#pragma once

#include "count/opening.h"

/* Remembers who the target is, so that a later task with its id is not taken for it. */
typedef struct TaskIdentity {
    bool known;
    uint64_t start_time;
    uint64_t cpu_ticks; /* at the last check without `threads` */
} TaskIdentity;

/* -ESRCH, with a problem, if the target is gone or never was. */
int attach_check(const Target *target, TaskIdentity *identity, ThreadList *threads, Problem *problem);

/* The same, with a problem for any failure. */
int attach_check_or_explain(const Target *target, TaskIdentity *identity, ThreadList *threads, Problem *problem);

typedef struct AttachSteps {
    /* Opens and enables. Gives 1 if there was nothing to open, and -EAGAIN to be called again. */
    int (*open)(void *userdata, const ThreadList *threads);
    void (*discard)(void *userdata);
    void *userdata;
} AttachSteps;

int attach_threads(const Target *target, TaskIdentity *identity, AttachSteps steps, Problem *problem);

/* Every thread gets the same events, since a count of some threads would be a wrong count of the process. */
int attach_open(Opening *opening, const Placements *placements, EventSet events, size_t descriptors_used,
                TaskIdentity *identity, CounterList *counters, Problem *problem);
