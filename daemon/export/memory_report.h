/* Load latency by level and by node. */
#pragma once

#include "export/analysis.h"

int analyse_memory(const Inquiry *inquiry);

/* As inquiry_extract(), but it refuses a recording that has nothing but Arm SPE. */
int memory_extract(const Inquiry *inquiry, Ledger ledger, Extract *extract);

/* As inquiry_about(), with what the latencies mean. */
json_t *memory_about(const Inquiry *inquiry, const Extract *extract);
