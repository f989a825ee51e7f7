#include "store/line_pruning.h"

#define HEAVY_SHARE 100

typedef struct LineWeight {
    uint64_t line;
    uint64_t hitm, rows;
} LineWeight;

static int compare_weights(const void *a, const void *b) {
    const LineWeight *left = a, *right = b;
    return left->hitm != right->hitm ? (left->hitm < right->hitm) - (left->hitm > right->hitm)
                                     : (left->rows < right->rows) - (left->rows > right->rows);
}

static bool keep_row(void *row, void *kept_lines) {
    return dict_find(kept_lines, &((const LineRow *)row)->line);
}

void prune_lines(Slice *slice, size_t limit) {
    CLEANUP(dict_clear) Dict lines = DICT_OF(LineWeight, hitm);
    Dict *rows = &slice->ledgers[LEDGER_LINES];
    uint64_t all_hitm = 0;
    DICT_FOREACH(LineRow, row, *rows) {
        LineWeight *line = dict_get(&lines, &row->line);
        uint64_t hitm = ((MemoryAccess){.word = who_detail(row->who)}).is_hitm ? row->samples : 0;
        if (!line)
            return;
        line->rows++;
        line->hitm += hitm;
        all_hitm += hitm;
    }
    if (rows->count <= limit || lines.count == 0)
        return;

    dict_seal(&lines);
    qsort(lines.rows, lines.count, sizeof(LineWeight), compare_weights);
    size_t kept = 0, kept_rows = 0;
    DICT_FOREACH(LineWeight, line, lines) {
        if (kept_rows + line->rows > limit && line->hitm * HEAVY_SHARE <= all_hitm) {
            slice->dropped_hitm += line->hitm;
            break;
        }
        kept++;
        kept_rows += line->rows;
    }
    lines.count = kept;
    dict_retain(rows, keep_row, &lines);
}
