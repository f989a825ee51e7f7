#include "store/derived.h"

#include <math.h>

#include "common/clock.h"

/* The events of different PMUs are read one after the other. */
#define TOLERANCE 0.02

static bool find_columns(Derivation *derivation, const Totals *totals) {
    const StringList *names = &derivation->metric->formula.events;
    for (size_t i = 0; i < names->count; i++) {
        size_t column = 0;
        while (column < totals->column_count && !streq(totals->labels[column].name, names->items[i]))
            column++;
        if (column == totals->column_count) /* an interval from before the group had it */
            return false;
        derivation->columns[i] = (uint8_t)column;
    }
    return true;
}

/* A counter of a CPU knows its own span. That of a task knows only the time for which the task ran. */
static double seconds_of(const Sheet *sheet, Span span, size_t column) {
    int64_t began_ns = sheet->totals->began_ns[column];
    uint128 lifetime_ns = (uint64_t)MAX(span.end_ns - MAX(span.start_ns, began_ns), 0), longest_ns = 0;
    if (sheet->totals->kind != TARGET_CPUS)
        return (double)lifetime_ns / NS_PER_SECOND;
    for (size_t row = 0; row < sheet->rows.keys.count; row++)
        longest_ns = MAX(longest_ns, rows_cells(&sheet->rows, row)[column].enabled_ns);
    return (double)(began_ns > span.start_ns ? MIN(longest_ns, lifetime_ns) : longest_ns) / NS_PER_SECOND;
}

int deriver_init(Deriver *deriver, const Roster *roster, const Sheet *sheet, Span span, bool with_hidden) {
    const Totals *totals = sheet->totals;
    double seconds[GROUP_EVENT_LIMIT] = {0};
    *deriver = (Deriver){.headcount = roster->headcount, .kind = totals->kind, .gaps = span.gaps};
    for (size_t i = 0; roster->metrics && totals->kind != TARGET_PROBE && i < roster->metrics->list.count; i++) {
        Derivation derivation = {.metric = &roster->metrics->list.items[i], .spans_agree = true};
        if (!streq(derivation.metric->group, totals->name) || !(derivation.metric->published || with_hidden) ||
            !find_columns(&derivation, totals))
            continue;
        for (size_t input = 0; input < derivation.metric->formula.events.count; input++) {
            size_t column = derivation.columns[input];
            if (deriver->factors[column] == 0) {
                Family family;
                family_of(&totals->labels[column], "", &family);
                deriver->factors[column] = family.factor;
                seconds[column] = seconds_of(sheet, span, column);
            }
            derivation.seconds = input == 0 ? seconds[column] : derivation.seconds;
            derivation.spans_agree &= fabs(seconds[column] - derivation.seconds) <= TOLERANCE * derivation.seconds;
        }
        if (!VECTOR_PUSH(deriver->list, derivation))
            return -ENOMEM;
    }
    return 0;
}

void deriver_clear(Deriver *deriver) {
    VECTOR_CLEAR(deriver->list);
}

Derived deriver_value(const Deriver *deriver, const Derivation *derivation, const RowKey *key, const Cell *cells) {
    const Formula *formula = &derivation->metric->formula;
    double events[GROUP_EVENT_LIMIT], values[FORMULA_NODE_LIMIT], least = 1, most = 0;
    for (size_t i = 0; i < formula->events.count; i++) {
        const Cell *cell = &cells[derivation->columns[i]];
        if (!cell_is_measured(cell))
            return (Derived){NAN, NULL};
        double coverage = cell_coverage(cell);
        least = MIN(least, coverage);
        most = MAX(most, coverage);
        events[i] = (double)cell->count * deriver->factors[derivation->columns[i]];
    }
    if (!derivation->spans_agree || most - least > TOLERANCE)
        return (Derived){NAN, "its events did not count over the same time"};
    Headcount headcount = deriver->headcount;
    if (derivation->metric->whole_cores && headcount.cpus > headcount.cores &&
        (deriver->kind != TARGET_CPUS || key->place.cpu != PLACE_NONE))
        return (Derived){NAN, "this CPU counts it for whole cores alone"};

    /* Counts are scaled for turns, and not for time that was lost. */
    bool lost_time = deriver->kind == TARGET_CPUS
                         ? deriver->gaps & (GAP_PAUSED | GAP_REOPENED | GAP_SUSPEND) && least < 0.999
                         : deriver->gaps & GAP_PAUSED;
    FormulaInputs inputs = {events,
                            {[NODE_SECONDS] = lost_time ? NAN : derivation->seconds,
                             [NODE_CPUS] = headcount.cpus,
                             [NODE_CORES] = headcount.cores,
                             [NODE_SOCKETS] = headcount.sockets}};
    formula_evaluate(formula, &inputs, values);
    return (Derived){values[formula->root], formula_objection(formula, values)};
}
