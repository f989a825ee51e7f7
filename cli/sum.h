/* Adds up intervals. The daemon's history cannot stand in for this, since a watch may outlast it. */
#pragma once

#include "common/json.h"

/* A zeroed sum is empty. */
typedef struct Sum {
    json_t *document; /* has the shape of an interval; NULL while empty */
    json_t *tallies;  /* by group and place: the row, its seconds, and the seconds that each event covered */
} Sum;

int sum_add(Sum *sum, const json_t *interval);

/* Metrics cannot be added up. This takes them from the daemon's summary of the same span, if its history had all. */
void sum_take_metrics(const Sum *sum, const json_t *summary);
void sum_clear(Sum *sum);
