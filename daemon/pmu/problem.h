/* Why something does not count, and how to mend it. */
#pragma once

#include "common/base.h"

typedef enum Cause {
    CAUSE_NONE,
    CAUSE_NO_PMU,
    CAUSE_NOT_SUPPORTED,
    CAUSE_PARANOID,
    CAUSE_CAPABILITY,
    CAUSE_GROUP_TOO_LARGE,
    CAUSE_NEVER_RUNS,
    CAUSE_DESCRIPTOR_LIMIT,
    CAUSE_NO_TARGET,
    CAUSE_BUSY,
    CAUSE_ERROR,
    CAUSE_CONFIGURATION,
    CAUSE_PAUSED,
    CAUSE_UNSOUND_PMU,
    CAUSE_NO_ROOM,
} Cause;

typedef struct Problem {
    Cause cause;
    const char *remedy; /* static text */
    char reason[256];
} Problem;

void problem_set(Problem *problem, Cause cause, const char *remedy, const char *reason_format, ...) PRINTF(4, 5);
void problem_set_no_pmu(Problem *problem);

const char *cause_name(Cause cause);

/* Whether it may go away with no change to the daemon or its configuration. */
bool cause_is_transient(Cause cause);
