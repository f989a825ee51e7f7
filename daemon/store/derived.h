/* The values of a group's metrics, from rows that are already rolled up. */
#pragma once

#include "store/roster.h"

typedef struct Derivation {
    const Metric *metric;
    uint8_t columns[GROUP_EVENT_LIMIT]; /* for each event of the formula */
    double seconds;                     /* that the counts stand for */
    bool spans_agree;
} Derivation;

typedef struct Deriver {
    VECTOR(Derivation) list;
    double factors[GROUP_EVENT_LIMIT]; /* from each column's count to its base unit */
    Headcount headcount;
    TargetKind kind;
    uint64_t gaps;
} Deriver;

typedef struct Derived {
    double value;         /* NaN if there is none */
    const char *withheld; /* why, where it could be computed and would mislead; or NULL */
} Derived;

/* The roster must outlive it. */
int deriver_init(Deriver *deriver, const Roster *roster, const Sheet *sheet, Span span, bool with_hidden);
void deriver_clear(Deriver *deriver);

Derived deriver_value(const Deriver *deriver, const Derivation *derivation, const RowKey *key, const Cell *cells);
