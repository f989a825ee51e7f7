#include "export/blocks.h"

#include "export/branch_report.h"
#include "export/places.h"

#define ROW_BYTES 1000 /* as jansson holds one */

typedef struct CodeBlock {
    uint32_t start, end;
    uint64_t executions, cycles, timed;
} CodeBlock;

typedef struct Listing {
    const Extract *extract;
    Dict blocks;
    BlockColumns columns;
    uint64_t runs[RUN_KIND_COUNT];
    uint64_t all_cycles; /* of every record, in a block or not */
    double sum_of_averages;
} Listing;

static void listing_clear(Listing *listing) {
    dict_clear(&listing->blocks);
}

static double average_of(const CodeBlock *block) {
    return block->timed > 0 ? (double)block->cycles / (double)block->timed : 0;
}

static int add_up(Listing *listing, const Places *places) {
    DICT_FOREACH(BranchRow, row, listing->extract->rows) {
        RunKind run = ((BranchDetail){.word = who_detail(row->who)}).run;
        listing->runs[run] += row->count;
        listing->all_cycles += row->cycles;
        if (run != RUN_STRAIGHT)
            continue;
        CodeBlock *block = dict_get(&listing->blocks, &(CodeBlock){.start = places->first_site[row->start],
                                                                   .end = places->first_site[row->from]});
        if (!block)
            return -ENOMEM;
        block->executions += row->count;
        block->cycles += row->cycles;
        block->timed += row->timed;
    }
    DICT_FOREACH(CodeBlock, block, listing->blocks)
        listing->sum_of_averages += average_of(block);
    return 0;
}

/* Without cycles, executions take the place of the columns that need them. */
static BlockColumns choose_columns(const BlockColumns *asked, bool has_cycles) {
    BlockColumns chosen = {0};
    uint64_t taken = 0;
    for (size_t i = 0; i < (asked->count ? asked->count : COLUMN_EXECUTIONS); i++) {
        BlockColumn column = asked->count ? asked->list[i] : (BlockColumn)i;
        column = has_cycles || column > COLUMN_AVG_CYCLES ? column : COLUMN_EXECUTIONS;
        if (!(taken & BIT(column)))
            chosen.list[chosen.count++] = column;
        taken |= BIT(column);
    }
    return chosen;
}

static int compare_numbers(double left, double right) {
    return (left > right) - (left < right);
}

static int compare_places(const Site *left, const Site *right) {
    int order = strcmp(left->function ? left->function : left->image->name,
                       right->function ? right->function : right->image->name);
    return order ? order : compare_numbers((double)site_offset(left), (double)site_offset(right));
}

/* Numbers fall, and names rise. */
static int compare_by(BlockColumn column, const CodeBlock *left, const CodeBlock *right, const Extract *extract) {
    const Site *left_start = extract_site(extract, left->start), *right_start = extract_site(extract, right->start);
    switch (column) {
    case COLUMN_CYCLES_PCT:
    case COLUMN_AVG_CYCLES:
        return compare_numbers(average_of(right), average_of(left));
    case COLUMN_RANGE:
        return left->start != right->start
                   ? compare_places(left_start, right_start)
                   : compare_places(extract_site(extract, left->end), extract_site(extract, right->end));
    case COLUMN_DSO:
        return strcmp(left_start->image->name, right_start->image->name);
    case COLUMN_EXECUTIONS:
        return compare_numbers((double)right->executions, (double)left->executions);
    default:
        return compare_numbers((double)right->cycles, (double)left->cycles);
    }
}

static int compare_blocks(const void *a, const void *b, void *userdata) {
    const Listing *listing = userdata;
    const BlockColumn keys[] = {listing->columns.list[0], COLUMN_LBR_CYCLES, COLUMN_EXECUTIONS, COLUMN_RANGE};
    int order = 0;
    for (size_t i = 0; order == 0 && i < ELEMENTS(keys); i++)
        order = compare_by(keys[i], a, b, listing->extract);
    return order;
}

static json_t *make_range(const Extract *extract, const CodeBlock *block) {
    CLEANUP(buffer_clear) Buffer text = {0};
    place_add_label(extract_site(extract, block->start), &text);
    buffer_add_text(&text, " -> ");
    place_add_label(extract_site(extract, block->end), &text);
    return json_string(buffer_text(&text));
}

static json_t *make_cell(const Listing *listing, const CodeBlock *block, BlockColumn column) {
    switch (column) {
    case COLUMN_TOTAL_CYCLES_PCT:
        return json_percent((double)block->cycles, (double)listing->all_cycles);
    case COLUMN_LBR_CYCLES:
        return json_count(block->cycles);
    case COLUMN_CYCLES_PCT: /* unrounded, so that many small ones add up */
        return block->timed ? json_real(100 * average_of(block) / MAX(listing->sum_of_averages, 1e-9)) : json_null();
    case COLUMN_AVG_CYCLES:
        return block->timed ? json_quotient((double)block->cycles, (double)block->timed) : json_null();
    case COLUMN_RANGE:
        return make_range(listing->extract, block);
    case COLUMN_DSO:
        return json_string(extract_site(listing->extract, block->start)->image->name);
    default:
        return json_count(block->executions);
    }
}

static void put_table(json_t **document, const Listing *listing, size_t shown) {
    json_t *columns = json_array(), *rows = json_array();
    for (size_t i = 0; i < listing->columns.count; i++)
        json_push(&columns, json_string(block_column_names[listing->columns.list[i]]));
    for (size_t index = 0; index < shown; index++) {
        json_t *row = json_object();
        for (const BlockColumn *column = listing->columns.list; column < listing->columns.list + listing->columns.count;
             column++)
            json_put(&row, block_column_names[*column], make_cell(listing, dict_at(&listing->blocks, index), *column));
        json_push(&rows, row);
    }
    json_put(document, "columns", columns);
    json_put(document, "rows", rows);
    json_put(document, "rows_left_out", json_count(listing->blocks.count - shown));
}

int analyse_blocks(const Inquiry *inquiry) {
    CLEANUP(extract_clear) Extract extract = {0};
    CLEANUP(places_clear) Places places = {0};
    CLEANUP(listing_clear) Listing listing = {.extract = &extract, .blocks = DICT_OF(CodeBlock, executions)};
    int r = inquiry_extract(inquiry, inquiry->query->range, LEDGER_BRANCHES, &extract);
    if (r == 0)
        r = places_init(&places, &extract);
    if (r == 0)
        r = add_up(&listing, &places);
    size_t shown = MIN(listing.blocks.count, inquiry->query->limit);
    if (r < 0 || (r = inquiry_check_size(inquiry, shown * ROW_BYTES)) < 0)
        return r;

    bool lacks_cycles = extract.tally.branches > 0 && extract.tally.branch_cycles == 0;
    listing.columns = choose_columns(&inquiry->query->columns, !lacks_cycles);
    dict_seal(&listing.blocks);
    if (listing.blocks.count > 0)
        qsort_r(listing.blocks.rows, listing.blocks.count, sizeof(CodeBlock), compare_blocks, &listing);

    json_t *document = branches_about(inquiry, &extract);
    if (extract.rows.count > 0 && listing.runs[RUN_NONE] == extract.weight)
        json_put(&document, "note", json_string("blocks need a record of every taken branch, as Branches=any gives"));
    else if (lacks_cycles)
        json_put(&document, "note",
                 json_string("this hardware gives no cycles for branches, so the blocks have execution counts"));
    json_put(&document, "has_cycles", json_boolean(extract.tally.branch_cycles > 0));
    json_put(&document, "dropped",
             json_pack("{so so so}", "backwards", json_count(listing.runs[RUN_BACKWARDS]), "across_files",
                       json_count(listing.runs[RUN_ACROSS_FILES]), "across_gaps",
                       json_count(listing.runs[RUN_ACROSS_GAP])));
    put_table(&document, &listing, shown);
    return inquiry_answer(inquiry, document);
}
