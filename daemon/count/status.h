/* What a group is doing at one moment, for those who report it. */
#pragma once

#include "count/totals.h"

typedef enum State {
    STATE_COUNTING,
    STATE_PARTIAL, /* of an event alone: it fails on some CPUs */
    STATE_STARVED,
    STATE_PAUSED,
    STATE_EXITED,
    STATE_FAILED,
    STATE_INVALID,
    STATE_DISABLED,
} State;

typedef struct EventStatus {
    State state;
    Problem problem;
} EventStatus;

typedef struct GroupStatus {
    Totals *totals; /* a reference */
    State state;
    Problem problem;
    Target target;       /* with the CPUs that it stands for now */
    EventStatus *events; /* one for each column; NULL for a probe */
} GroupStatus;

typedef VECTOR(GroupStatus) GroupStatusList;

const char *state_name(State state);

/* Of a sampler or a probe. */
State state_of_section(const GroupPlan *plan, bool target_gone, bool is_open, const Problem *problem);
void group_status_list_clear(GroupStatusList *list);
