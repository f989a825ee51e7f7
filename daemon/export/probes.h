/* What probes count, as JSON and as Prometheus text. */
#pragma once

#include "common/json.h"
#include "store/roster.h"

json_t *probe_json_counts(const Sheet *sheet);
json_t *probe_json_status(const GroupStatus *status);

void probe_metrics_write(Buffer *out, const Frame *totals);
