/* The mappings of a process or of the kernel. A child shares its parent's until either changes them. */
#pragma once

#include "symbol/image.h"

#define MAPPING_LIMIT ((size_t)1 << 17)

typedef struct Mapping {
    uint64_t start, end;
    uint64_t offset;     /* in the image, of `start` */
    int64_t open_due_ns; /* when a sample should next make sure that its file is open */
    uint32_t image;
    bool is_shared;
    bool is_past_file; /* anonymous, and right after a file's data, so that it may be its .bss */
} Mapping;

typedef struct Space {
    unsigned references;
    uint64_t version; /* no other space or state of this one has it */
    size_t last_hit;
    VECTOR(Mapping) mappings; /* in rising order */
} Space;

Space *space_ref(Space *space);
Space *space_unref(Space *space);

/* No record tells of an unmap, so a mapping replaces what it overlaps. One with UNKNOWN_USER_IMAGE only removes. The
 * space may be NULL. -E2BIG past the limit. */
int space_map(Space **space, Mapping mapping);

/* Marks that a mapping's image has changed. */
void space_renew(Space *space);

/* The last that ends at or below the address, or NULL. */
const Mapping *space_below(const Space *space, uint64_t address);

Mapping *space_search(Space *space, uint64_t address);

static inline Mapping *space_find(Space *space, uint64_t address) {
    if (!space || space->mappings.count == 0)
        return NULL;
    Mapping *last = &space->mappings.items[space->last_hit];
    return address - last->start < last->end - last->start ? last : space_search(space, address);
}
