#include "sample/branches.h"

#define KNOWN_BRANCH_COUNT 32768
#define RUN_BYTES_MAX ((uint64_t)1 << 20)

#define FLAG_MISPREDICTED BIT(0)
#define FLAG_PREDICTED BIT(1)
#define FLAG_ABORT BIT(3)
#define FLAG_CYCLES_SHIFT 4
#define FLAG_SPECULATION_SHIFT 24
#define SPECULATION_WRONG_PATH 1
#define FLAGS_OF_ROW (FLAG_ABORT | UINT64_C(0xf) << 20 | UINT64_C(0xf) << 26)

typedef struct BranchEntry {
    uint64_t from, to, flags;
} BranchEntry;

/* Nearly every record repeats an earlier one, and then one hash of its raw addresses finds its row. */
typedef struct KnownBranch {
    uint64_t hash;
    uint32_t row, detail;
} KnownBranch;

/* In place of the older record's target. */
#define NO_OLDER UINT64_MAX
#define OLDER_IS_MISSING 0

static bool is_wrong_path(const BranchEntry *entry) {
    return (entry->flags >> FLAG_SPECULATION_SHIFT & 3) == SPECULATION_WRONG_PATH;
}

static bool is_unjudged(const BranchEntry *entry) {
    return !(entry->flags & (FLAG_MISPREDICTED | FLAG_PREDICTED));
}

/* A record does not say whose address it has. */
static Location locate(const Scene *scene, uint64_t address) {
    bool in_kernel = address >> 63 || (address <= UINT32_MAX && space_find(scene->decoder->tasks.kernel, address));
    return location_of(scene, in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, address);
}

static RunKind judge_run(const BranchEntry *entry, uint64_t start, const BranchRow *row) {
    if (start == OLDER_IS_MISSING || entry->from == 0 || entry->flags & FLAG_ABORT)
        return RUN_ACROSS_GAP;
    uint32_t image = location_image(row->from);
    if (image != location_image(row->start) ||
        (image >= FIXED_IMAGE_COUNT && entry->from - start != row->from - row->start))
        return RUN_ACROSS_FILES;
    if (start > entry->from)
        return RUN_BACKWARDS;
    return entry->from - start > RUN_BYTES_MAX || image < FIXED_IMAGE_COUNT ? RUN_ACROSS_GAP : RUN_STRAIGHT;
}

static __attribute__((noinline)) int learn_branch(const Scene *scene, uint64_t filter, const BranchEntry *entry,
                                                  uint64_t start, KnownBranch *known) {
    BranchRow key = {.from = locate(scene, entry->from), .to = locate(scene, entry->to)};
    uint64_t apart = entry->from && entry->to ? entry->from ^ entry->to : 0;
    BranchDetail detail = {.word = 0};
    /* Without TYPE_SAVE, architectural LBR leaves a code of its own there. */
    detail.type =
        filter & PERF_SAMPLE_BRANCH_TYPE_SAVE ? branch_type_of(entry->flags, entry->to > entry->from) : BRANCH_UNKNOWN;
    detail.crossing = apart >> 21 ? CROSSING_2M : apart >> 12 ? CROSSING_4K : CROSSING_NONE;
    detail.is_unjudged = is_unjudged(entry);
    detail.is_frame = (filter & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
    if (start != NO_OLDER) {
        key.start = locate(scene, start);
        detail.run = judge_run(entry, start, &key);
    }
    key.start = detail.run == RUN_STRAIGHT ? key.start : 0;
    key.who = scene->who | detail.word;

    Dict *rows = &scene->decoder->slice->ledgers[LEDGER_BRANCHES];
    const BranchRow *row = dict_get(rows, &key);
    if (!row)
        return -ENOMEM;
    known->row = dict_index(rows, row);
    known->detail = detail.word;
    return 0;
}

int branches_add(const Scene *scene, const Stream *stream, const Sample *sample, Track *track) {
    Decoder *decoder = scene->decoder;
    if (!decoder->known_branches && !(decoder->known_branches = calloc(KNOWN_BRANCH_COUNT, sizeof(KnownBranch))))
        return -ENOMEM;
    const uint64_t filter = stream->attr.branch_sample_type;
    const uint64_t context[] = {scene_version(scene), scene->who, filter, decoder->slice_number};
    const uint64_t seed = hash_bytes(context, sizeof(context), 0), other_seed = hash_fold(seed, hash_secret);
    /* Records that perf made from an instruction trace have every branch, and no filter. */
    const bool has_runs = (filter & PERF_SAMPLE_BRANCH_ANY || !(filter & ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX)) &&
                          !(filter & PERF_SAMPLE_BRANCH_CALL_STACK);
    const Dict *rows = &decoder->slice->ledgers[LEDGER_BRANCHES];
    const BranchEntry *newest = (const BranchEntry *)sample->branches;
    Tally *tally = decoder_tally(decoder, track);
    Details *details = &track->unsettled_details;
    uint64_t start = NO_OLDER, count = 0, all_cycles = 0;

    for (const BranchEntry *entry = newest + sample->branch_count; entry-- > newest;) {
        if (is_wrong_path(entry))
            continue;
        if ((entry->from | entry->to) == 0) {
            start = start == NO_OLDER ? NO_OLDER : OLDER_IS_MISSING;
            continue;
        }
        uint64_t hash = hash_fold(entry->from ^ seed, entry->to ^ other_seed) ^
                        hash_fold(start ^ other_seed, ((entry->flags & FLAGS_OF_ROW) | is_unjudged(entry)) ^ seed);
        KnownBranch *known = &decoder->known_branches[hash % KNOWN_BRANCH_COUNT];
        if (known->hash != hash) {
            if (learn_branch(scene, filter, entry, start, known) < 0)
                return -ENOMEM;
            known->hash = hash;
        }

        BranchRow *row = (BranchRow *)rows->rows + known->row;
        BranchDetail detail = {.word = known->detail};
        uint64_t cycles = (uint16_t)(entry->flags >> FLAG_CYCLES_SHIFT),
                 mispredicted = entry->flags & FLAG_MISPREDICTED;
        row->count++;
        row->mispredicted += mispredicted;
        row->cycles += cycles;
        row->timed += cycles > 0;
        details->branches[detail.type][mispredicted]++;
        details->crossings[detail.crossing]++;
        all_cycles += cycles;
        count++;
        start = has_runs ? entry->to : NO_OLDER;
    }
    tally->branches += count;
    tally->branch_cycles += all_cycles;
    return 0;
}

void branches_make_chain(Sample *sample, uint64_t chain[static CHAIN_WORDS_MAX]) {
    const BranchEntry *calls = (const BranchEntry *)sample->branches;
    size_t depth = 0;
    for (; depth < MIN(sample->depth, CHAIN_WORDS_MAX / 2) && sample->chain[depth] != (uint64_t)PERF_CONTEXT_USER;
         depth++)
        chain[depth] = sample->chain[depth];

    /* Where the task was interrupted; or else the start of the function that it called last. */
    uint64_t leaf = sample->mode == PERF_RECORD_MISC_USER ? sample->ip
                    : depth + 1 < sample->depth           ? sample->chain[depth + 1]
                                                          : calls->to;
    chain[depth++] = (uint64_t)PERF_CONTEXT_USER;
    chain[depth++] = leaf;
    /* A caller is named by the byte before its address. */
    for (size_t i = 0; i < sample->branch_count && depth < CHAIN_WORDS_MAX && calls[i].from; i++)
        chain[depth++] = calls[i].from + 1;
    sample->chain = chain;
    sample->depth = depth;
}
