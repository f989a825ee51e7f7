#include "store/frame.h"

const char *gap_name(unsigned bit) {
    static const char *const names[] = {"late",   "suspend",      "clock-step", "reopened",
                                        "paused", "reconfigured", "skipped"};
    return bit < ELEMENTS(names) ? names[bit] : NULL;
}

void rows_clear(Rows *rows) {
    VECTOR_CLEAR(rows->keys);
    VECTOR_CLEAR(rows->cells);
}

void rows_reset(Rows *rows, size_t width) {
    rows->width = width;
    rows->keys.count = 0;
}

static Cell *rows_insert(Rows *rows, size_t at, const RowKey *key) {
    size_t after = rows->keys.count - at;
    if (!VECTOR_RESERVE(rows->keys, rows->keys.count + 1) ||
        !VECTOR_RESERVE(rows->cells, (rows->keys.count + 1) * rows->width))
        return NULL;
    if (after > 0) {
        memmove(rows->keys.items + at + 1, rows->keys.items + at, after * sizeof(RowKey));
        memmove(rows_cells(rows, at + 1), rows_cells(rows, at), after * rows->width * sizeof(Cell));
    }
    rows->keys.count++;
    rows->keys.items[at] = *key;
    return memset(rows_cells(rows, at), 0, rows->width * sizeof(Cell));
}

Cell *rows_append(Rows *rows, const RowKey *key) {
    return rows_insert(rows, rows->keys.count, key);
}

Cell *rows_find(Rows *rows, const RowKey *key) {
    /* Keys mostly come in order, so the search starts at the last one. */
    size_t low = 0, high = rows->keys.count;
    for (size_t middle = high - 1; low < high; middle = low + (high - low) / 2) {
        int order = row_key_compare(key, &rows->keys.items[middle]);
        if (order == 0)
            return rows_cells(rows, middle);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return rows_insert(rows, low, key);
}

int rows_roll_up(const Rows *rows, RollUp by, Rows *sums) {
    rows_reset(sums, rows->width);
    for (size_t row = 0; row < rows->keys.count; row++) {
        RowKey key = row_key_roll_up(rows->keys.items[row], by);
        Cell *sum = rows_find(sums, &key);
        if (!sum)
            return -ENOMEM;
        for (size_t column = 0; column < rows->width; column++)
            cell_add(&sum[column], &rows_cells(rows, row)[column]);
    }
    return 0;
}

Sheet *frame_add_sheet(Frame *frame, Totals *totals, State state) {
    if (!VECTOR_PUSH(frame->sheets, (Sheet){.totals = totals, .state = state, .rows.width = totals->column_count}))
        return NULL;
    totals_ref(totals);
    return &frame->sheets.items[frame->sheets.count - 1];
}

/* Gives a sheet the columns of a changed group, and keeps the sums of the events that stay. */
static int recast_sheet(Sheet *sheet, Totals *totals) {
    CLEANUP(rows_clear) Rows rows = {.width = totals->column_count};
    for (size_t row = 0; row < sheet->rows.keys.count && sheet->totals->lineage == totals->lineage; row++) {
        Cell *cells = rows_append(&rows, &sheet->rows.keys.items[row]);
        if (!cells)
            return -ENOMEM;
        for (size_t column = 0; column < rows.width; column++)
            for (size_t old = 0; old < sheet->rows.width; old++)
                if (streq(totals->labels[column].name, sheet->totals->labels[old].name))
                    cells[column] = rows_cells(&sheet->rows, row)[old];
    }
    SWAP(sheet->rows, rows);
    totals_unref(sheet->totals);
    sheet->totals = totals_ref(totals);
    return 0;
}

static int accumulate_sheet(Frame *frame, const Sheet *later) {
    Sheet *sheet = NULL;
    VECTOR_FOREACH(known, frame->sheets)
        if (totals_same_section(known->totals, later->totals))
            sheet = known;
    if (!sheet && !(sheet = frame_add_sheet(frame, later->totals, later->state)))
        return -ENOMEM;
    if (sheet->totals != later->totals && recast_sheet(sheet, later->totals) < 0)
        return -ENOMEM;
    sheet->state = later->state;

    for (size_t row = 0; row < later->rows.keys.count; row++) {
        const Cell *cells = rows_cells(&later->rows, row);
        Cell *sum = rows_find(&sheet->rows, &later->rows.keys.items[row]);
        if (!sum)
            return -ENOMEM;
        EVENT_SET_FOREACH(column, later->totals->levels)
            if (cell_is_measured(&cells[column]))
                sum[column].count = 0;
        for (size_t column = 0; column < later->rows.width; column++)
            cell_add(&sum[column], &cells[column]);
    }
    return 0;
}

int frame_accumulate(Frame *sum, const Frame *later) {
    if (sum->span.end_ns == 0)
        sum->span.start_ns = later->span.start_ns;
    sum->span.end_ns = later->span.end_ns;
    sum->span.gaps |= later->span.gaps;
    VECTOR_FOREACH(sheet, later->sheets)
        if (accumulate_sheet(sum, sheet) < 0)
            return -ENOMEM;
    return 0;
}

void frame_clear(Frame *frame) {
    VECTOR_FOREACH(sheet, frame->sheets) {
        totals_unref(sheet->totals);
        rows_clear(&sheet->rows);
    }
    free(frame->sheets.items);
    *frame = (Frame){0};
}
