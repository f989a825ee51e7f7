/* "process;outer;inner weight", a line for each stack, as flame graph tools read it. */
#pragma once

#include "export/analysis.h"

int folded_write(const Inquiry *inquiry, const Extract *extract);
