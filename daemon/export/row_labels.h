/* What tells the series of one family apart. */
#pragma once

#include "count/totals.h"

void labels_of_place(Buffer *out, char *separator, const Place *place);

/* For each row a text with its group, its cgroup and its place, from the opening brace to a NUL. */
int labels_of_rows(Buffer *out, Totals *totals, const RowKey *keys, size_t count);
