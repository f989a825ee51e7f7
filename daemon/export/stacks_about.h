#pragma once

#include "export/analysis.h"

/* inquiry_about(), and of an extract of stacks its samples, their period, and the share of stacks that ended early. */
json_t *stacks_about(const Inquiry *inquiry, const Extract *extract);
