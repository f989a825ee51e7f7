#include "store/extract.h"

#include <inttypes.h>

#include "common/text.h"

typedef struct Copier {
    Extract *extract;
    const Pool *pool;
    Ledger ledger;
    uint32_t *stacks; /* the extract's numbers for the pool's */
    uint32_t *actors; /* its indexes + 1 */
    VECTOR(uint32_t) path;
} Copier;

static int64_t copy_location(Copier *copier, Location location) {
    Site *site = dict_get(&copier->extract->sites, &location);
    if (site && !site->image)
        site->image = image_ref(copier->pool->images.list.items[location_image(location)]);
    return site ? (int64_t)dict_index(&copier->extract->sites, site) : -ENOMEM;
}

static int64_t copy_stack(Copier *copier, uint32_t stack) {
    const Dict *stacks = &copier->pool->stacks;
    Extract *extract = copier->extract;
    for (uint32_t at = stack; at > 0 && !copier->stacks[at];
         at = (uint32_t)((const StackNode *)dict_at(stacks, at - 1))->caller)
        if (!VECTOR_PUSH(copier->path, at))
            return -ENOMEM;
    while (copier->path.count > 0) {
        uint32_t at = copier->path.items[--copier->path.count];
        const StackNode *node = dict_at(stacks, at - 1);
        int64_t site = copy_location(copier, node->location);
        if (site < 0 || !VECTOR_PUSH(extract->nodes, (ExtractNode){(uint32_t)site, copier->stacks[node->caller]}))
            return -ENOMEM;
        copier->stacks[at] = (uint32_t)extract->nodes.count - 1;
    }
    return copier->stacks[stack];
}

static int copy_row(void *userdata, const uint64_t *row) {
    Copier *copier = userdata;
    Extract *extract = copier->extract;
    uint32_t *actor = &copier->actors[who_actor(row[0])];
    if (!*actor) {
        const Actor *copy = actors_get(&extract->actors, dict_at(&copier->pool->actors, who_actor(row[0])));
        if (!copy)
            return -ENOMEM;
        *actor = dict_index(&extract->actors, copy) + 1;
    }

    uint64_t copy[ROW_WORDS_MAX];
    size_t key_words = extract->rows.key_words;
    int64_t index = copier->ledger == LEDGER_STACKS ? copy_stack(copier, who_detail(row[0])) : who_detail(row[0]);
    memcpy(copy, row, extract->rows.row_words * sizeof(*row));
    copy[0] = who_make(*actor - 1, who_cpu(row[0]), (uint32_t)index);
    for (size_t word = ledger_first_location(copier->ledger); index >= 0 && word < key_words; word++)
        copy[word] = (uint64_t)(index = copy_location(copier, row[word]));
    extract->weight += row[key_words];
    extract->estimated += row[0] & WHO_ESTIMATED ? row[key_words] : 0;
    return index < 0 ? -ENOMEM : dict_append(&extract->rows, copy);
}

static bool has_rows(const TallyRow *row, Ledger ledger) {
    return (ledger == LEDGER_STACKS     ? row->tally.samples
            : ledger == LEDGER_BRANCHES ? row->tally.branches
                                        : row->tally.accesses) > 0;
}

/* The lowest is the best. */
static uint64_t standing(const TallyRow *row, const Selection *selection, Ledger ledger) {
    bool is_inexact = selection->event[0] && !streq(selection->event, row->track->event);
    bool lacks_loads = selection->joins_accesses && !row->track->sampler[0] && row->track->min_latency == 0;
    return (uint64_t)is_inexact << 34 | (uint64_t)!has_rows(row, ledger) << 33 | (uint64_t)lacks_loads << 32 |
           row->track->rank;
}

/* Of a sampler whose event has changed, the latest. */
static void choose_track(Extract *extract, const Dict *tallies, const Selection *selection, Ledger ledger) {
    const TallyRow *best = NULL;
    DICT_FOREACH(TallyRow, row, *tallies)
        if (!best || standing(row, selection, ledger) <= standing(best, selection, ledger))
            best = row;
    if (!best)
        return;
    extract->track = track_ref(best->track);
    DICT_FOREACH(TallyRow, row, *tallies)
        if (selection_joins(selection, best->track, row->track))
            tally_add(&extract->tally, &row->tally);
        else if (row->track->sampler[0] && streq(row->track->sampler, best->track->sampler) && has_rows(row, ledger))
            TEXT_COPY(extract->earlier_event, row->track->event);
}

static int count_samples(void *userdata, const uint64_t *row) {
    *(uint64_t *)userdata += ((const StackRow *)row)->samples;
    return 0;
}

int extract_survey(Extract *extract, Archive *archive, const Selection *selection, Range range, Ledger ledger) {
    CLEANUP(tallies_clear) Dict tallies = DICT_OF(TallyRow, tally);
    *extract = (Extract){.rows = ledger_make(ledger), .sites = DICT_OF(Site, image), .actors = DICT_SET_OF(Actor)};
    int r = selection_survey(archive, selection, range, &extract->served, &tallies);
    choose_track(extract, &tallies, selection, ledger);
    return r == 0 && !VECTOR_PUSH(extract->nodes, (ExtractNode){0}) ? -ENOMEM : r;
}

int extract_make(Extract *extract, Archive *archive, const Selection *selection, Range range, Ledger ledger) {
    LOCKED(&archive->lock);
    int r = extract_survey(extract, archive, selection, range, ledger);
    if (r < 0 || !extract->track)
        return r;

    const Track *track = extract->track;
    if (!selection_filters(selection))
        extract->samples = extract->tally.samples;
    else if ((r = selection_walk(archive, selection, range, track, LEDGER_STACKS, count_samples, &extract->samples)) <
             0)
        return r;
    ARCHIVE_FOREACH(slice, archive)
        extract->dropped_hitm += slice_overlaps(slice, range) ? slice->dropped_hitm : 0;

    const Pool *pool = &archive->pool;
    CLEANUP(freep) uint32_t *stacks = calloc(pool->stacks.count + 1, sizeof(*stacks));
    CLEANUP(freep) uint32_t *actors = calloc(pool->actors.count + 1, sizeof(*actors));
    Copier copier = {.extract = extract, .pool = pool, .ledger = ledger, .stacks = stacks, .actors = actors};
    r = stacks && actors ? selection_walk(archive, selection, range, track, ledger, copy_row, &copier) : -ENOMEM;
    VECTOR_CLEAR(copier.path);
    dict_seal(&extract->rows);
    dict_seal(&extract->sites);
    return r;
}

int extract_resolve(Extract *extract, Resolver *resolver) {
    CLEANUP(wishes_clear) Wishes wishes = wishes_make();
    DICT_FOREACH(Site, site, extract->sites)
        if (wishes_add(&wishes, site->image, location_naming_offset(site->location)) < 0)
            return -ENOMEM;
    int r = resolver_learn(resolver, &wishes);
    DICT_FOREACH(Site, site, extract->sites) {
        site->function = resolver_name(site->image, location_naming_offset(site->location), &site->inside);
        site->inside += site_offset(site) - location_naming_offset(site->location);
    }
    return r;
}

void extract_clear(Extract *extract) {
    DICT_FOREACH(Site, site, extract->sites)
        image_unref(site->image);
    dict_clear(&extract->sites);
    dict_clear(&extract->rows);
    actors_clear(&extract->actors);
    VECTOR_CLEAR(extract->nodes);
    extract->track = track_unref(extract->track);
}

bool site_shows_offset(const Site *site) {
    return site->image->key.kind != IMAGE_UNKNOWN && site->image->key.kind != IMAGE_JIT;
}

void site_add_label(const Site *site, Buffer *out) {
    buffer_add_text(out, site->function ? site->function : site->image->name);
    if (!site->function && site_shows_offset(site))
        buffer_addf(out, "+0x%" PRIx64, site_offset(site));
}
