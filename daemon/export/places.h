/* Places in code as reports show them. The same file has several images, one after each upgrade or in each
 * container, so places are compared by its build id or path. */
#pragma once

#include "export/analysis.h"

typedef struct Places {
    const Extract *extract;
    uint32_t *first_site; /* for each site, the first that is the same place */
    VECTOR(struct ShownPlace) shown;
} Places;

int places_init(Places *places, const Extract *extract);
void places_clear(Places *places);

/* "main+69", or the file with the offset. */
void place_add_label(const Site *site, Buffer *out);

/* A new object with function, file and offset. */
json_t *places_describe(Places *places, uint64_t site);

/* Adds "line" to those objects, where debug information has one. */
int places_add_lines(Places *places, Resolver *resolver);

/* Sorts rows by one of their words, highest first. No row can be added afterwards. */
void rows_sort_by(Dict *rows, size_t word_offset);
