/* Each row that has anything in it is its key's fields, and then for each cell
 *
 *     count << 2 | was_read << 1 | times_follow,  [running_ns, enabled_ns - running_ns]
 *
 * all in base 128. The cells of one kernel group share their times, which so stand once in a row. */
#include "store/packing.h"

#define NUMBER_BYTES_MAX 19
#define KEY_FIELDS (sizeof(RowKey) / sizeof(uint32_t))

static uint8_t *write_number(uint8_t *out, uint128 number) {
    for (; number > UINT64_MAX; number >>= 7)
        *out++ = (uint8_t)number | 0x80;
    uint64_t rest = (uint64_t)number;
    for (; rest >= 0x80; rest >>= 7)
        *out++ = (uint8_t)rest | 0x80;
    *out++ = (uint8_t)rest;
    return out;
}

static uint128 read_number(const uint8_t **in) {
    uint128 number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*in)++;
        number |= (uint128)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

size_t packing_bound(const Totals *totals) {
    return (totals->row_limit ? totals->row_limit : totals->keys.count) *
           (KEY_FIELDS * 5 + totals->column_count * 3 * NUMBER_BYTES_MAX);
}

uint8_t *packing_end_interval(Totals *totals, uint8_t *out) {
    Cell whole = {0};
    for (size_t row = 0; row < totals->keys.count; row++) {
        uint8_t *row_start = out;
        uint32_t fields[KEY_FIELDS];
        memcpy(fields, &totals->keys.items[row], sizeof(fields));
        for (size_t i = 0; i < KEY_FIELDS; i++)
            out = write_number(out, fields[i] + 1); /* PLACE_NONE takes one byte */

        Cell *now = totals_cells(totals, row, PLANE_NOW), *before = totals_cells(totals, row, PLANE_INTERVAL);
        Cell previous = {0};
        bool empty = true;
        for (size_t column = 0; column < totals->column_count; column++) {
            Cell cell = cell_since(&now[column], &before[column], totals->levels & BIT(column));
            if (totals->late_columns & BIT(column) && cell.enabled_ns > 0)
                cell.enabled_ns += totals->late_by_ns;
            bool times_follow = cell.running_ns != previous.running_ns || cell.enabled_ns != previous.enabled_ns;
            out = write_number(out, cell.count << 2 | (unsigned)(cell.reads > 0) << 1 | times_follow);
            if (times_follow)
                out = write_number(write_number(out, cell.running_ns), cell.enabled_ns - cell.running_ns);

            empty = empty && cell.reads == 0 && cell.enabled_ns == 0;
            cell_add(&whole, &cell);
            before[column] = now[column];
            previous = cell;
        }
        if (empty)
            out = row_start;
    }
    totals->late_columns = 0;
    totals->coverage = whole.reads > 0 || whole.enabled_ns > 0 ? cell_coverage(&whole) : -1;
    return out;
}

int packing_unpack(const uint8_t *data, size_t size, Rows *rows) {
    for (const uint8_t *end = data + size; data < end;) {
        uint32_t fields[KEY_FIELDS];
        RowKey key;
        for (size_t i = 0; i < KEY_FIELDS; i++)
            fields[i] = (uint32_t)read_number(&data) - 1;
        memcpy(&key, fields, sizeof(key));
        Cell *cells = rows_append(rows, &key), cell = {0};
        if (!cells)
            return -ENOMEM;

        for (size_t column = 0; column < rows->width; column++) {
            uint128 head = read_number(&data);
            cell.count = head >> 2;
            cell.reads = (uint64_t)(head >> 1 & 1);
            if (head & 1) {
                cell.running_ns = read_number(&data);
                cell.enabled_ns = cell.running_ns + read_number(&data);
            }
            cells[column] = cell;
        }
    }
    return 0;
}
