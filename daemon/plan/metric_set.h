/* The derived metrics of a plan, each bound to the events of one group. Shared, and never changed once made. */
#pragma once

#include <stdatomic.h>

#include "expr/formula.h"
#include "settings/section.h"

typedef struct Metric {
    char name[SECTION_NAME_MAX];
    char family[SECTION_NAME_MAX]; /* the same, in lower case and with _ for - */
    char group[SECTION_NAME_MAX];
    char checksum[9]; /* of the formula */
    Formula formula;
    bool published;
    bool whole_cores; /* it means nothing for one thread of a core */
} Metric;

typedef struct MetricSet {
    atomic_uint references;
    VECTOR(Metric) list; /* those of a group follow each other */
} MetricSet;

MetricSet *metric_set_new(void);

/* Both take NULL. */
MetricSet *metric_set_ref(MetricSet *set);
MetricSet *metric_set_unref(MetricSet *set);
