/* What the daemon runs, and how that is going. The main thread makes a new one at each change; once published it never
 * changes, so readers need no lock. */
#pragma once

#include "sample/status.h"
#include "store/families.h"

typedef struct Roster {
    atomic_uint references;
    GroupStatusList groups; /* and then the probes */
    SamplerStatusList samplers;
    Families families;  /* filled in by the store */
    MetricSet *metrics; /* may be NULL */
    Headcount headcount;
    VECTOR(Place) cpus; /* those online */
    Counters counters;
    unsigned reserve;
    Faults faults;
    int64_t interval_ns;
    size_t max_series;
    RollUp metrics_by;
    char pmu[PMU_NAME_MAX];
    bool paused;
    uint64_t generation; /* counts the changes that were asked for */
    StringList tokens;
    bool require_token;
} Roster;

Roster *roster_new(void);
Roster *roster_ref(Roster *roster);
Roster *roster_unref(Roster *roster);
DEFINE_CLEANUP(Roster *, roster_unref)

int roster_take_plan(Roster *roster, const Plan *plan, const Machine *machine);

const GroupStatus *roster_find(const Roster *roster, const char *name);
const GroupStatus *roster_find_section(const Roster *roster, const Totals *totals);
