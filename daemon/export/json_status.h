/* The documents that describe the daemon and the machine. */
#pragma once

#include "common/json.h"
#include "export/backend.h"
#include "export/query.h"

json_t *json_status(const Backend *backend, const Query *query);

/* `match` is a glob or a substring, or empty. */
json_t *json_events(const Backend *backend, const char *match);
json_t *json_topology(const Backend *backend);
