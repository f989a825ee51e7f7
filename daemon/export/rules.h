/* The metrics' formulas as Prometheus recording rules. */
#pragma once

#include "common/json.h"
#include "store/roster.h"

json_t *rules_make(const Roster *roster);
