/* Latency added up by code, task or data. */
#pragma once

#include "export/analysis.h"

/* Adds "by", "rows" and "rows_left_out" to the document. */
int waiters_put(const Inquiry *inquiry, json_t **document);
