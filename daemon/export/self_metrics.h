/* The perfstatd_* families: the daemon's own health and cost. */
#pragma once

#include "export/backend.h"

void self_metrics_write(Buffer *out, const Backend *backend, const Roster *roster, RollUp served,
                        size_t series_dropped);
