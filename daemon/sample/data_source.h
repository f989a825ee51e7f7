/* What the kernel's word about a memory access says. */
#pragma once

#include "common/base.h"

typedef enum Level {
    LEVEL_L1,
    LEVEL_FILL_BUFFER,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_L4,
    LEVEL_PEER_CACHE,
    LEVEL_REMOTE_CACHE,
    LEVEL_LOCAL_DRAM,
    LEVEL_REMOTE_DRAM,
    LEVEL_CXL,
    LEVEL_UNCACHED,
    LEVEL_UNKNOWN,
    LEVEL_COUNT,
} Level;

typedef enum AccessKind {
    ACCESS_OTHER,
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_FAULT,
    ACCESS_KIND_COUNT,
} AccessKind;

/* The detail of a row about memory. Each ledger keeps the fields that it reports. */
typedef union MemoryAccess {
    struct {
        uint32_t kind : 2;
        uint32_t is_hitm : 1; /* a load of a line that another core had modified */
        uint32_t is_remote : 1;
        uint32_t is_locked : 1;
        uint32_t missed_tlb : 1;
        uint32_t level : 4;
        uint32_t latency_class : 8;
        uint32_t byte : 6; /* in its line */
        uint32_t is_shared : 1;
        uint32_t is_past_file : 1;
    };
    uint32_t word;
} MemoryAccess;

MemoryAccess data_source_decode(uint64_t word);
const char *level_name(Level level);

/* Exact below 16, and then eight classes for each power of two. */
static inline unsigned latency_class_of(uint32_t latency) {
    unsigned shift = 28 - (unsigned)__builtin_clz(latency | 8);
    return 8 * shift + (latency >> shift);
}

#define LATENCY_CLASS_COUNT 256
