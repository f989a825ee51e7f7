/* The families of groups with Cgroups=. */
#pragma once

#include "store/roster.h"

/* `totals` has a sheet for each group of the roster. */
int cgroup_metrics_write(Buffer *out, const Roster *roster, const Frame *totals);
