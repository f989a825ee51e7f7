/* Opens the kernel groups of one configured group, and records why an event would not open. */
#pragma once

#include "count/counter.h"
#include "kernel/kernel.h"
#include "plan/placement.h"

typedef VECTOR(Counter *) CounterList;

typedef struct Opening {
    const GroupPlan *plan;
    const Machine *machine;
    Totals *totals;
    Problem *problems;  /* one for each event */
    EventSet diagnosed; /* so that 256 CPUs do not ask 256 times */
} Opening;

/* One kernel group to open. */
typedef struct Order {
    const Placement *placement;
    EventSet events; /* some of the placement's, or none */
    pid_t tid;
    Counter *counter; /* not yet started; the caller frees it; NULL if the thread has gone */
} Order;

/* The events of a placement that can run together beside whatever holds counters for good. */
EventSet opening_fit(Opening *opening, const Placement *placement);

/* Whether these core events of several groups can all run at once, so that none would take turns. */
bool opening_fit_together(const GroupPlan *const *plans, const EventSet *events, size_t count);

/* Drops the last events until the rest, `copies` times over, fit under the limit beside `used` other descriptors. */
EventSet opening_afford(Opening *opening, const Placements *placements, EventSet events, size_t copies, size_t used);

int opening_run(Opening *opening, Order *orders, size_t count);

void counter_list_clear(CounterList *counters);
