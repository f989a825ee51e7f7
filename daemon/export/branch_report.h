#pragma once

#include "export/analysis.h"

int analyse_branches(const Inquiry *inquiry);

/* inquiry_about(), with the samples of the track, and a note if there are no records. */
json_t *branches_about(const Inquiry *inquiry, const Extract *extract);
