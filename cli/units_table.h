/* The groups with Cgroups=, as a table with a line for each cgroup and a column for each event. */
#pragma once

#include "cli/options.h"
#include "common/json.h"

/* Whether the user has asked for them. */
bool units_wanted(const Options *options);

/* Sorts by the event of --sort, or else by the first. */
int units_print(const json_t *counts, const json_t *status, const Options *options);
