/* All probes. They change in the same steps as the groups, with the same flags. */
#pragma once

#include "count/probe.h"

typedef VECTOR(Probe *) ProbeList;

typedef struct Probing {
    ProbeList probes, next; /* during a change, one that stays is in both */
    size_t descriptors;
} Probing;

/* `plan` is NULL for the probes that there are. */
int probing_prepare(Probing *probing, const Plan *plan, const Machine *machine, unsigned flags,
                    size_t descriptors_used);
void probing_abandon(Probing *probing);

/* Starts what comes and stops what goes. The caller swaps the two lists, where no reader sees it, and abandons. */
void probing_commit(Probing *probing);

/* With `fresh`, between those steps, the probes that are new or changed. */
int probing_describe(const Probing *probing, bool fresh, GroupStatusList *statuses);

Probe *probe_list_find(const ProbeList *list, const char *name);
bool probe_wants_retry(const Probe *probe);
