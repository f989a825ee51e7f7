#include "common/dict.h"

#include "common/hash.h"
#include "common/vector.h"

#define ROW_LIMIT ((size_t)1 << 28)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline bool same_words(const uint64_t *a, const uint64_t *b, size_t count) {
    uint64_t difference = 0;
    for (size_t i = 0; i < count; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

typedef struct Probe {
    uint32_t *slot; /* that has the key, or the empty one where it belongs */
    uint32_t tag;
} Probe;

/* The tag spares a look at the rows of other keys, each of which would miss the cache. */
static inline __attribute__((always_inline)) Probe probe(const Dict *dict, const uint64_t *key, size_t words) {
    uint64_t hash = hash_secret;
    for (size_t i = 0; i < words; i++)
        hash = hash_fold(hash ^ key[i], GOLDEN_RATIO);
    const uint32_t mask = (uint32_t)dict->slot_count - 1, mixed = (uint32_t)(hash * GOLDEN_RATIO >> 32),
                   tag = mixed & ~mask;
    for (uint32_t at = mixed;; at++) {
        uint32_t *slot = &dict->slots[at & mask];
        if (*slot == 0 || ((*slot & ~mask) == tag && same_words(dict_at(dict, (*slot & mask) - 1), key, words)))
            return (Probe){slot, tag};
    }
}

/* The short keys are those of the loops over samples, and get unrolled code. */
static Probe find_slot(const Dict *dict, const uint64_t *key) {
    switch (dict->key_words) {
    case 1:
        return probe(dict, key, 1);
    case 2:
        return probe(dict, key, 2);
    case 3:
        return probe(dict, key, 3);
    default:
        return probe(dict, key, dict->key_words);
    }
}

static void *row_in(const Dict *dict, Probe found) {
    return *found.slot ? dict_at(dict, (*found.slot ^ found.tag) - 1) : NULL;
}

static void drop_slots(Dict *dict) {
    free(TAKE(dict->slots));
    dict->slot_count = 0;
}

static bool make_slots(Dict *dict) {
    size_t slot_count = 16;
    while (slot_count <= dict->count * 2)
        slot_count *= 2;
    drop_slots(dict);
    dict->slots = calloc(slot_count, sizeof(*dict->slots));
    if (!dict->slots)
        return false;
    dict->slot_count = slot_count;
    for (size_t i = 0; i < dict->count; i++) {
        Probe found = find_slot(dict, dict_at(dict, i));
        *found.slot = found.tag | ((uint32_t)i + 1);
    }
    return true;
}

void *dict_find(Dict *dict, const void *key) {
    if (dict->count == 0 || (!dict->slots && !make_slots(dict)))
        return NULL;
    return row_in(dict, find_slot(dict, key));
}

void *dict_get(Dict *dict, const void *key) {
    if (dict->count * 2 >= dict->slot_count && !make_slots(dict))
        return NULL;
    Probe found = find_slot(dict, key);
    if (*found.slot)
        return row_in(dict, found);

    size_t row_size = dict->row_words * sizeof(uint64_t);
    if (dict->count == ROW_LIMIT || !vector_reserve(&dict->rows, &dict->capacity, MAX(dict->count + 1, 4), row_size))
        return NULL;
    uint64_t *row = dict_at(dict, dict->count);
    for (size_t i = 0; i < dict->row_words; i++)
        row[i] = i < dict->key_words ? ((const uint64_t *)key)[i] : 0;
    *found.slot = found.tag | (uint32_t)++dict->count;
    return row;
}

int dict_append(Dict *dict, const void *row) {
    size_t row_size = dict->row_words * sizeof(uint64_t);
    if (!vector_reserve(&dict->rows, &dict->capacity, dict->count + 1, row_size))
        return -ENOMEM;
    memcpy(dict_at(dict, dict->count++), row, row_size);
    return 0;
}

void dict_retain(Dict *dict, bool (*keep)(void *row, void *userdata), void *userdata) {
    size_t kept = 0;
    drop_slots(dict);
    for (size_t i = 0; i < dict->count; i++)
        if (keep(dict_at(dict, i), userdata))
            memmove(dict_at(dict, kept++), dict_at(dict, i), dict->row_words * sizeof(uint64_t));
    dict->count = kept;
    dict_seal(dict);
}

void dict_seal(Dict *dict) {
    drop_slots(dict);
    if (dict->count == 0) {
        free(TAKE(dict->rows));
        dict->capacity = 0;
    } else if (dict->count < dict->capacity) {
        uint64_t *rows = reallocarray(dict->rows, dict->count, dict->row_words * sizeof(uint64_t));
        if (rows) {
            dict->rows = rows;
            dict->capacity = dict->count;
        }
    }
}

void dict_clear(Dict *dict) {
    dict->count = 0;
    dict_seal(dict);
}
