#include "store/track_limit.h"

typedef struct Latest {
    const Track *tracks[TRACK_LIMIT];
    size_t count;
    const Dict *actors;
} Latest;

static bool stays(const Latest *latest, const Track *track) {
    for (size_t i = 0; i < latest->count; i++)
        if (latest->tracks[i] == track)
            return true;
    return !track->sampler[0];
}

static bool keep_row(void *row, void *userdata) {
    const Latest *latest = userdata;
    return stays(latest, ((const Actor *)dict_at(latest->actors, who_actor(*(const uint64_t *)row)))->track);
}

static bool keep_tally(void *row, void *latest) {
    Track *track = ((TallyRow *)row)->track;
    if (stays(latest, track))
        return true;
    track_unref(track);
    return false;
}

bool forget_old_tracks(Archive *archive) {
    Latest latest = {.actors = &archive->pool.actors};
    bool has_forgotten = false;
    for (size_t i = archive->slices.count; i-- > 0;) {
        Slice *slice = &archive->slices.items[i];
        bool has_old = false;
        DICT_FOREACH(TallyRow, row, slice->tallies) {
            if (stays(&latest, row->track))
                continue;
            if (latest.count < TRACK_LIMIT)
                latest.tracks[latest.count++] = row->track;
            else
                has_old = true;
        }
        if (!has_old)
            continue;
        for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
            dict_retain(&slice->ledgers[ledger], keep_row, &latest);
        dict_retain(&slice->tallies, keep_tally, &latest);
        has_forgotten = true;
    }
    return has_forgotten;
}
