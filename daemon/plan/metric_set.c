#include "plan/metric_set.h"

MetricSet *metric_set_new(void) {
    MetricSet *set = calloc(1, sizeof(*set));
    if (set)
        atomic_init(&set->references, 1);
    return set;
}

MetricSet *metric_set_ref(MetricSet *set) {
    if (set)
        atomic_fetch_add(&set->references, 1);
    return set;
}

MetricSet *metric_set_unref(MetricSet *set) {
    if (set && atomic_fetch_sub(&set->references, 1) == 1) {
        VECTOR_FOREACH(metric, set->list)
            formula_clear(&metric->formula);
        VECTOR_CLEAR(set->list);
        free(set);
    }
    return NULL;
}
