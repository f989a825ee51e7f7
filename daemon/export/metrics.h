/* The totals as Prometheus text. */
#pragma once

#include "export/backend.h"

typedef struct Times {
    const FamilyFeeds *family;
    RowKey key;
    uint128 running_ns, enabled_ns;
} Times;

typedef VECTOR(Times) TimesList;

/* Memory that one scrape leaves for the next. Zeroed, it is ready. */
typedef struct Scratch {
    Frame totals;
    Rows sums;
    TimesList times;
} Scratch;

/* `by` may be NULL for the configured roll-up. Does not read the counters. */
int metrics_write(Buffer *out, const Backend *backend, const Roster *roster, const RollUp *by, Scratch *scratch);
void scratch_clear(Scratch *scratch);
