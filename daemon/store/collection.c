#include "store/collection.h"

/* Each first holds a mark for what is used, and then its new number. */
typedef struct Collection {
    Pool *pool;
    uint32_t *stacks; /* by a stack's number */
    uint32_t *actors;
    uint8_t *images;
    uint32_t kept;
} Collection;

static void mark_rows(Collection *collection, const Dict *rows, Ledger ledger) {
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *row = dict_at(rows, i);
        collection->actors[who_actor(row[0])] = 1;
        if (ledger == LEDGER_STACKS)
            collection->stacks[who_detail(row[0])] = 1;
        for (size_t word = ledger_first_location(ledger); word < rows->key_words; word++)
            collection->images[location_image(row[word])] = 1;
    }
}

/* A caller comes before its callees. */
static void mark_callers(Collection *collection) {
    const Dict *stacks = &collection->pool->stacks;
    for (size_t number = stacks->count; number > 0; number--)
        if (collection->stacks[number]) {
            const StackNode *node = dict_at(stacks, number - 1);
            collection->stacks[node->caller] = 1;
            collection->images[location_image(node->location)] = 1;
        }
    collection->stacks[0] = 0;
}

static bool keep_stack(void *row, void *userdata) {
    Collection *collection = userdata;
    StackNode *node = row;
    uint32_t *number = &collection->stacks[dict_index(&collection->pool->stacks, node) + 1];
    node->caller = collection->stacks[node->caller];
    return *number && (*number = ++collection->kept);
}

static bool keep_actor(void *row, void *userdata) {
    Collection *collection = userdata;
    uint32_t *index = &collection->actors[dict_index(&collection->pool->actors, row)];
    if (!*index) {
        actor_release(row);
        return false;
    }
    *index = collection->kept++;
    return true;
}

static void renumber_rows(const Collection *collection, Dict *rows, Ledger ledger) {
    dict_seal(rows);
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t *who = dict_at(rows, i);
        uint32_t detail = ledger == LEDGER_STACKS ? collection->stacks[who_detail(*who)] : who_detail(*who);
        *who = who_make(collection->actors[who_actor(*who)], who_cpu(*who), detail) | (*who & WHO_ESTIMATED);
    }
}

void collect_garbage(Archive *archive) {
    Pool *pool = &archive->pool;
    CLEANUP(freep) uint32_t *stacks = calloc(pool->stacks.count + 1, sizeof(*stacks));
    CLEANUP(freep) uint32_t *actors = calloc(pool->actors.count + 1, sizeof(*actors));
    CLEANUP(freep) uint8_t *images = calloc(pool->images.list.count, sizeof(*images));
    Collection collection = {pool, stacks, actors, images, 0};
    if (!stacks || !actors || !images)
        return;

    ARCHIVE_FOREACH(slice, archive)
        for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
            mark_rows(&collection, &slice->ledgers[ledger], ledger);
    mark_callers(&collection);
    pool->sampled_images = 0;
    for (size_t i = 0; i < pool->images.list.count; i++)
        pool->sampled_images += images[i];
    tasks_mark_images(&archive->decoder.tasks, images);

    dict_retain(&pool->stacks, keep_stack, &collection);
    collection.kept = 0;
    dict_retain(&pool->actors, keep_actor, &collection);
    images_retain(&pool->images, images);
    pool_drop_cgroups(pool);
    pool->generation++;

    ARCHIVE_FOREACH(slice, archive)
        for (Ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
            renumber_rows(&collection, &slice->ledgers[ledger], ledger);
}
