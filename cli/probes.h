#pragma once

#include "common/json.h"

/* Adds each probe of a document of counts to its groups, with one row, so that tables and sums serve both. */
int probes_join_groups(json_t *counts);
