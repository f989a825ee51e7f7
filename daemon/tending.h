/* Keeps the counters in step with the machine between changes of the configuration: intervals, hotplug, resume, exits
 * and retries. */
#pragma once

#include "manager.h"

/* Fills in the backend's callbacks, and adds the loop's sources. */
int tending_set_up(Manager *manager);
int tending_start_intervals(Manager *manager);

/* Ends the present interval now. */
void tending_cut_interval(Manager *manager);

/* The flags for counting that follow from a configuration. */
unsigned tending_flags(const Configuration *configuration);

/* The two steps of a change, for the samplers and the threads that they need. */
int tending_prepare_samplers(Manager *manager, const Plan *plan, const Machine *machine, unsigned flags);
void tending_commit_samplers(Manager *manager);

/* Shows the present state to the readers, the log and the service manager. */
void tending_publish(Manager *manager);
