#pragma once

#include "common/base.h"

/* Intervals or slices that end after `from_ns` and start before `to_ns`. */
typedef struct Range {
    int64_t from_ns, to_ns;
} Range;

#define RANGE_ALL ((Range){INT64_MIN, INT64_MAX})
