/* Numbers as people read them, the same in every locale. */
#pragma once

#include "common/json.h"

/* Returned by value, so that a result can be an argument of printf. */
typedef struct Label {
    char text[128];
} Label;

/* For machines: no separators. Empty if `number` is none. */
Label format_plain(const json_t *number);

/* "1,234,567". Empty if `count` is no number. */
Label format_count(const json_t *count);
Label format_decimal(double value, int decimals);
Label format_metric(double value);

/* Rounded down, so that only full coverage reads 100%. */
Label format_percent(double ratio);

Label format_duration(double seconds);
Label format_bytes(double bytes);

/* Local time, to the millisecond. */
Label format_time(double unix_seconds, bool with_date);
