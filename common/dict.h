/* A hash table of structures that begin with their key. Key and structure are whole 64-bit words without padding.
 *
 * Rows lie one after the other in the order in which they came, so a row's index can stand for it. A pointer to one
 * lasts until the next is added. */
#pragma once

#include "common/base.h"

typedef struct Dict {
    uint64_t *rows;
    uint32_t *slots; /* a row's index + 1, under spare bits of its hash; made again when it is needed */
    size_t count, capacity, slot_count;
    uint32_t key_words, row_words;
} Dict;

#define DICT_OF(type, first_value) ((Dict){.key_words = offsetof(type, first_value) / 8, .row_words = sizeof(type) / 8})
#define DICT_SET_OF(type) ((Dict){.key_words = sizeof(type) / 8, .row_words = sizeof(type) / 8})

#define DICT_FOREACH(type, row, dict) \
    for (type *row = (void *)(dict).rows; row && (const void *)row < dict_at(&(dict), (dict).count); row++)

/* A row that is new has zeros after its key. NULL when memory runs out. */
void *dict_get(Dict *dict, const void *key);
void *dict_find(Dict *dict, const void *key);

/* Adds a copy of a row without looking for its key, to a dict that serves as a list. */
int dict_append(Dict *dict, const void *row);

/* `keep` may change a row, also its key, as long as the keys stay distinct. */
void dict_retain(Dict *dict, bool (*keep)(void *row, void *userdata), void *userdata);

/* Gives back all memory but that of the rows. Call it before rows are moved or their keys changed. */
void dict_seal(Dict *dict);

/* Leaves it empty, and ready for use. */
void dict_clear(Dict *dict);

static inline void *dict_at(const Dict *dict, size_t index) {
    return dict->rows + index * dict->row_words;
}

static inline uint32_t dict_index(const Dict *dict, const void *row) {
    return (uint32_t)((const uint64_t *)row - dict->rows) / dict->row_words;
}

static inline size_t dict_bytes(const Dict *dict) {
    return dict->count * dict->row_words * sizeof(uint64_t) + dict->slot_count * sizeof(uint32_t);
}
