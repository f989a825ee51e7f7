#include "sample/slice.h"
#include "common/shortage.h"

Dict ledger_make(Ledger ledger) {
    const Dict ledgers[LEDGER_COUNT] = {
        [LEDGER_STACKS] = DICT_OF(StackRow, period),  [LEDGER_BRANCHES] = DICT_OF(BranchRow, count),
        [LEDGER_LEVELS] = DICT_OF(LevelRow, samples), [LEDGER_WAITS] = DICT_OF(WaitRow, samples),
        [LEDGER_LINES] = DICT_OF(LineRow, samples),
    };
    return ledgers[ledger];
}

int ledger_add(Dict *ledger, const uint64_t *row) {
    uint64_t *sums = dict_get(ledger, row);
    if (!sums)
        return -ENOMEM;
    for (size_t i = ledger->key_words; i < ledger->row_words; i++)
        sums[i] += row[i];
    return 0;
}

int tallies_add(Dict *tallies, Track *track, const Tally *tally) {
    size_t count = tallies->count;
    TallyRow *row = dict_get(tallies, &track);
    if (!row)
        return -ENOMEM;
    if (tallies->count > count)
        track_ref(track);
    tally_add(&row->tally, tally);
    return 0;
}

void tallies_clear(Dict *tallies) {
    DICT_FOREACH(TallyRow, row, *tallies)
        track_unref(row->track);
    dict_clear(tallies);
}

Slice slice_make(int64_t start_ns) {
    Slice slice = {.start_ns = start_ns, .end_ns = start_ns, .tallies = DICT_OF(TallyRow, tally)};
    for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
        slice.ledgers[ledger] = ledger_make(ledger);
    return slice;
}

void slice_seal(Slice *slice) {
    dict_seal(&slice->tallies);
    for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
        dict_seal(&slice->ledgers[ledger]);
}

void slice_clear(Slice *slice) {
    tallies_clear(&slice->tallies);
    for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
        dict_clear(&slice->ledgers[ledger]);
}

size_t slice_bytes(const Slice *slice) {
    size_t bytes = sizeof(*slice) + dict_bytes(&slice->tallies);
    for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
        bytes += dict_bytes(&slice->ledgers[ledger]);
    return bytes;
}

void slice_merge(Slice *slice, const Slice *later) {
    slice->end_ns = later->end_ns;
    slice->dropped_hitm += later->dropped_hitm;
    DICT_FOREACH(TallyRow, row, later->tallies)
        (void)INSIST(tallies_add(&slice->tallies, row->track, &row->tally));
    for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
        for (size_t i = 0; i < later->ledgers[ledger].count; i++)
            if (INSIST(ledger_add(&slice->ledgers[ledger], dict_at(&later->ledgers[ledger], i))) < 0)
                return;
}
