/* The derived metrics of the last interval as gauges, and what the recording rules need to know of a host. */
#pragma once

#include "store/store.h"

int derived_metrics_write(Buffer *out, Store *store, const Roster *roster, RollUp by);
