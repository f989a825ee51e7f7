/* From a group's counters and problems to its status. */
#pragma once

#include "count/group.h"
#include "count/status.h"

/* Also marks the cells of its totals as live or blind. */
int describe_group(const Group *group, GroupStatus *status);

/* Logs what is new in `status`. `before` may be NULL. */
void describe_log_changes(const GroupStatus *before, const GroupStatus *status);
