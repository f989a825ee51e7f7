/* Rows of text, printed in aligned columns or as CSV. */
#pragma once

#include "cli/output.h"
#include "common/vector.h"

#define TABLE_COLUMNS_MAX 64

typedef struct Column {
    const char *title; /* NULL ends a list of columns */
    bool right_aligned;
    int least_width; /* keeps a live table from shifting as its numbers grow */
} Column;

typedef struct TableCell {
    char *text;
    int width;
    Style style;
    bool is_number; /* so its minus starts no formula */
} TableCell;

typedef struct Table {
    const Column *columns;
    bool csv;

    VECTOR(TableCell) cells;
    int widths[TABLE_COLUMNS_MAX];
    bool has_heading;
    bool failed;
} Table;

/* Adds the next cell, row by row. Running out of memory shows in table_print(). */
void table_add_styled(Table *table, Style style, const char *text);
void table_add(Table *table, const char *text);
void table_add_number(Table *table, const char *text);

/* Prints the rows added since the last call. An aligned table leaves out columns that have always been empty, and
 * repeats its heading when a column has to grow. */
int table_print(Table *table);

void table_clear(Table *table);
