/* The shape that snapshots, summaries and intervals share. */
#pragma once

#include "common/json.h"
#include "export/backend.h"
#include "export/query.h"

json_t *json_counts(const Frame *frame, const Query *query, const Backend *backend);
