/* Whether the threads that fight over a cache line need the same bytes. */
#pragma once

#include "store/extract.h"

typedef struct Sharing {
    const char *verdict; /* false_sharing, true_sharing, mixed or unknown */
    const char *evidence;
    uint64_t false_hitm, true_hitm;
} Sharing;

/* A locked load is half of an atomic update. */
static inline bool access_writes(MemoryAccess access) {
    return access.kind == ACCESS_STORE || access.is_locked;
}

/* The rows are those of one line. */
Sharing sharing_judge(const Extract *extract, const LineRow *rows, size_t count);
