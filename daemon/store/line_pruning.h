/* Keeps the most contended cache lines whole, and drops the others whole. */
#pragma once

#include "sample/slice.h"

/* Aims at `limit` rows, but keeps every line that has a hundredth of the slice's HITM loads. Adds to the slice's
 * `dropped_hitm` the most that a dropped line had. */
void prune_lines(Slice *slice, size_t limit);
