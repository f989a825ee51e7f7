/* Growable arrays of any type. A zeroed vector is empty. */
#pragma once

#include "common/base.h"

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define VECTOR_FOREACH(item, vector) \
    for (__typeof__(*(vector).items) *item = (vector).items; item && item < (vector).items + (vector).count; item++)

/* Both are false, and leave the vector as it was, when memory runs out. */
#define VECTOR_RESERVE(vector, wanted) \
    vector_reserve((void *)&(vector).items, &(vector).capacity, (wanted), sizeof(__typeof__(*(vector).items)))
#define VECTOR_PUSH(vector, ...) \
    (VECTOR_RESERVE(vector, (vector).count + 1) && ((vector).items[(vector).count] = (__VA_ARGS__), ++(vector).count))

#define VECTOR_CLEAR(vector) (free((vector).items), (void)memset(&(vector), 0, sizeof(vector)))

static inline bool vector_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size) {
    void **items = items_pointer;
    if (*items && wanted <= *capacity)
        return true;
    size_t grown = MAX(wanted + !wanted, *capacity * 2);
    void *moved = reallocarray(*items, grown, item_size);
    if (!moved)
        return false;
    *items = moved;
    *capacity = grown;
    return true;
}
