/* The one shape of snapshots, summaries and intervals, as a table with a line for each row and event. */
#pragma once

#include "cli/format.h"
#include "cli/table.h"
#include "cli/units_table.h"

Table counts_table_make(bool csv);

/* Counts that were not measured have no key, so the events that should be there are taken from `status`. `time` fills
 * the first column of an aligned table, and may be empty. */
void counts_table_add(Table *table, const json_t *counts, const json_t *status, const char *time);

/* One document as an aligned table, under a line that names its span. */
int counts_print(const char *title, const json_t *counts, const json_t *status, const Options *options);

/* Such as "socket 0 core 3"; empty for the whole host. */
Label row_place(const json_t *row);
double row_coverage(const json_t *row, const char *event);
