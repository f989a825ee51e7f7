/* pprof's profile.proto, gzipped. A location's address is its offset in its file. */
#pragma once

#include "export/analysis.h"

int pprof_write(const Inquiry *inquiry, const Extract *extract);
