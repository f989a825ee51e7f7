#include "cli/table.h"

#include <stdio.h>
#include <uniwidth.h>

#include "common/text.h"

#define COLUMN_GAP 2

void table_add_styled(Table *table, Style style, const char *text) {
    TableCell cell = {.text = strdup(text), .style = style};
    if (cell.text) {
        text_make_printable(cell.text);
        cell.width = u8_strwidth((const uint8_t *)cell.text, "UTF-8");
    }
    if (!cell.text || !VECTOR_PUSH(table->cells, cell)) {
        free(cell.text);
        table->failed = true;
    }
}

void table_add(Table *table, const char *text) {
    table_add_styled(table, STYLE_PLAIN, text);
}

void table_add_number(Table *table, const char *text) {
    table_add(table, text);
    if (!table->failed)
        table->cells.items[table->cells.count - 1].is_number = true;
}

static void print_csv_field(const char *text) {
    /* A spreadsheet would run such a field as a formula. Tabs and line ends, which also start one, are gone by now. */
    char first = text[strspn(text, " ")];
    bool formula = first && strchr("=+-@", first);

    /* Where the semicolon is the separator, it would start a field that was not checked. */
    if (!formula && !strpbrk(text, "\",;")) {
        fputs(text, stdout);
        return;
    }
    fputs(formula ? "\"'" : "\"", stdout);
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    putchar('"');
}

static void print_csv_row(const TableCell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (cells[i].is_number)
            fputs(cells[i].text, stdout);
        else
            print_csv_field(cells[i].text);
        fputs(i + 1 < count ? "," : "\r\n", stdout);
    }
}

static void print_aligned_row(const Table *table, const TableCell *cells, size_t count) {
    int spaces_owed = 0; /* printed only before text, so that no line ends in blanks */
    for (size_t i = 0; i < count; i++) {
        if (table->widths[i] == 0)
            continue;
        int padding = table->widths[i] - cells[i].width;
        int padding_before = table->columns[i].right_aligned ? padding : 0;
        spaces_owed += padding_before;
        if (cells[i].text[0]) {
            printf("%*s", spaces_owed, "");
            print_styled(cells[i].style, "%s", cells[i].text);
            spaces_owed = 0;
        }
        spaces_owed += padding - padding_before + COLUMN_GAP;
    }
    putchar('\n');
}

static void print_row(const Table *table, const TableCell *cells, size_t count) {
    if (table->csv)
        print_csv_row(cells, count);
    else
        print_aligned_row(table, cells, count);
}

/* True if any column grew. */
static bool widen_columns(Table *table, const TableCell *heading, size_t count) {
    bool grew = false;
    for (size_t column = 0; column < count; column++)
        for (size_t i = column; i < table->cells.count; i += count)
            if (table->cells.items[i].width > table->widths[column]) {
                int least = MAX(heading[column].width, table->columns[column].least_width);
                table->widths[column] = MAX(table->cells.items[i].width, least);
                grew = true;
            }
    return grew;
}

int table_print(Table *table) {
    if (table->failed)
        return OUT_OF_MEMORY();

    TableCell heading[TABLE_COLUMNS_MAX] = {0};
    size_t count = 0;
    for (const Column *column = table->columns; column->title && count < TABLE_COLUMNS_MAX; column++)
        heading[count++] = (TableCell){(char *)column->title, (int)strlen(column->title), STYLE_BOLD, false};

    if (table->csv ? !table->has_heading : widen_columns(table, heading, count)) {
        print_row(table, heading, count);
        table->has_heading = true;
    }
    for (size_t first = 0; count > 0 && first + count <= table->cells.count; first += count)
        print_row(table, table->cells.items + first, count);
    table_clear(table);
    return EXIT_OK;
}

void table_clear(Table *table) {
    VECTOR_FOREACH(cell, table->cells)
        free(cell->text);
    VECTOR_CLEAR(table->cells);
}
