/* A private copy of counts over some span of time, which its holder may roll up and print at leisure. */
#pragma once

#include "count/status.h"

enum {
    GAP_LATE = 1,
    GAP_SUSPEND = 2,
    GAP_CLOCK_STEP = 4,
    GAP_REOPENED = 8,
    GAP_PAUSED = 16,
    GAP_RECONFIGURED = 32,
    GAP_SKIPPED = 64, /* the history dropped the intervals before this one while a reader was on its way there */
};

typedef struct Span {
    int64_t start_ns, end_ns; /* on the wall clock */
    uint64_t gaps;
} Span;

/* Rows of cells, in the order of their keys once rolled up. */
typedef struct Rows {
    size_t width;
    VECTOR(RowKey) keys;
    VECTOR(Cell) cells;
} Rows;

typedef struct Sheet {
    Totals *totals; /* a reference, for its name and labels alone */
    State state;
    Rows rows;
} Sheet;

typedef struct Frame {
    Span span;
    VECTOR(Sheet) sheets;
} Frame;

/* The name of the gap with this bit number, or NULL past the last. */
const char *gap_name(unsigned bit);

static inline Cell *rows_cells(const Rows *rows, size_t row) {
    return rows->cells.items + row * rows->width;
}

void rows_clear(Rows *rows);

/* Empties them and keeps their memory. */
void rows_reset(Rows *rows, size_t width);

/* Both give the row's cells, zeroed if it is new, or NULL. rows_find() keeps the keys in order. */
Cell *rows_append(Rows *rows, const RowKey *key);
Cell *rows_find(Rows *rows, const RowKey *key);

static inline RowKey row_key_roll_up(RowKey key, RollUp by) {
    key.place = place_roll_up(key.place, by);
    return key;
}

/* Replaces `sums` by the roll-up of `rows`. */
int rows_roll_up(const Rows *rows, RollUp by, Rows *sums);

Sheet *frame_add_sheet(Frame *frame, Totals *totals, State state);

/* Adds a later frame to a sum of frames. */
int frame_accumulate(Frame *sum, const Frame *later);
void frame_clear(Frame *frame);
