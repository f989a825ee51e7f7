#include "symbol/space.h"

static _Atomic uint64_t versions;

Space *space_ref(Space *space) {
    if (space)
        space->references++;
    return space;
}

Space *space_unref(Space *space) {
    if (space && --space->references == 0) {
        VECTOR_CLEAR(space->mappings);
        free(space);
    }
    return NULL;
}

void space_renew(Space *space) {
    space->version = ++versions;
    space->last_hit = 0;
}

static Space *make_own(Space *shared) {
    if (shared && shared->references == 1)
        return shared;
    Space *own = calloc(1, sizeof(*own));
    size_t count = shared ? shared->mappings.count : 0;
    if (!own || !VECTOR_RESERVE(own->mappings, count + 8)) {
        free(own);
        return NULL;
    }
    own->references = 1;
    own->mappings.count = count;
    if (count > 0)
        memcpy(own->mappings.items, shared->mappings.items, count * sizeof(Mapping));
    space_unref(shared);
    return own;
}

static size_t first_ending_after(const Space *space, uint64_t address) {
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Mapping *space_below(const Space *space, uint64_t address) {
    size_t index = space ? first_ending_after(space, address) : 0;
    return index > 0 ? &space->mappings.items[index - 1] : NULL;
}

Mapping *space_search(Space *space, uint64_t address) {
    size_t index = first_ending_after(space, address);
    if (index == space->mappings.count || space->mappings.items[index].start > address)
        return NULL;
    space->last_hit = index;
    return &space->mappings.items[index];
}

int space_map(Space **slot, Mapping mapping) {
    if (mapping.end <= mapping.start)
        return 0;
    Space *space = make_own(*slot);
    if (!space)
        return -ENOMEM;
    *slot = space;
    if (!VECTOR_RESERVE(space->mappings, space->mappings.count + 2))
        return -ENOMEM;

    Mapping *all = space->mappings.items, pieces[3];
    size_t first = first_ending_after(space, mapping.start), end = first, count = 0;
    while (end < space->mappings.count && all[end].start < mapping.end)
        end++;
    if (first < end && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    if (mapping.image != UNKNOWN_USER_IMAGE)
        pieces[count++] = mapping;
    if (first < end && all[end - 1].end > mapping.end) {
        pieces[count] = all[end - 1];
        pieces[count].offset += mapping.end - all[end - 1].start;
        pieces[count++].start = mapping.end;
    }

    size_t total = space->mappings.count - (end - first) + count;
    if (total > MAPPING_LIMIT)
        return -E2BIG;
    memmove(all + first + count, all + end, (space->mappings.count - end) * sizeof(Mapping));
    memcpy(all + first, pieces, count * sizeof(Mapping));
    space->mappings.count = total;
    space_renew(space);
    return 0;
}
