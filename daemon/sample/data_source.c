#include "sample/data_source.h"

#include <linux/perf_event.h>

/* Newer than the oldest headers that this builds with. */
#define NUMBER_L2_MISS_BUFFER 5
#define NUMBER_MEMORY_SIDE_CACHE 6
#define NUMBER_UNCACHED 8
#define NUMBER_CXL 9
#define NUMBER_IO 10
#define SNOOPX_PEER 2
#define HOPS_SHIFT 43
#define HOPS_SAME_NODE 1

#define REMOTE_RAM (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)
#define REMOTE_CACHE (PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2)

const char *level_name(Level level) {
    static const char *const names[LEVEL_COUNT] = {"l1",          "lfb",        "l2",           "l3",
                                                   "l4",          "peer_cache", "remote_cache", "local_dram",
                                                   "remote_dram", "cxl",        "uncached",     "unknown"};
    return names[level];
}

static Level level_of_flags(uint64_t flags) {
    static const struct {
        uint64_t flags;
        Level level;
    } known[] = {
        {PERF_MEM_LVL_L1, LEVEL_L1},
        {PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER},
        {PERF_MEM_LVL_L2, LEVEL_L2},
        {PERF_MEM_LVL_L3, LEVEL_L3},
        {PERF_MEM_LVL_LOC_RAM, LEVEL_LOCAL_DRAM},
        {REMOTE_RAM, LEVEL_REMOTE_DRAM},
        {REMOTE_CACHE, LEVEL_REMOTE_CACHE},
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, LEVEL_UNCACHED},
    };
    for (size_t i = 0; i < ELEMENTS(known); i++)
        if (flags & known[i].flags)
            return known[i].level;
    return LEVEL_UNKNOWN;
}

static Level level_of(union perf_mem_data_src source) {
    /* A miss says where the data was not. */
    if (source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT))
        return LEVEL_UNKNOWN;
    /* Before Skylake, one code of remote DRAM has the number of L3. */
    if (source.mem_lvl & REMOTE_RAM)
        return LEVEL_REMOTE_DRAM;
    switch (source.mem_lvl_num) {
    case PERF_MEM_LVLNUM_L1:
        return LEVEL_L1;
    case PERF_MEM_LVLNUM_LFB:
    case NUMBER_L2_MISS_BUFFER:
        return LEVEL_FILL_BUFFER;
    case PERF_MEM_LVLNUM_L2:
        return LEVEL_L2;
    case PERF_MEM_LVLNUM_L3:
        return LEVEL_L3;
    case PERF_MEM_LVLNUM_L4:
    case NUMBER_MEMORY_SIDE_CACHE:
        return LEVEL_L4;
    case PERF_MEM_LVLNUM_ANY_CACHE: /* up to Zen 3, also for anything within the core's complex */
        return source.mem_lvl & PERF_MEM_LVL_L3 ? LEVEL_L3 : LEVEL_PEER_CACHE;
    case PERF_MEM_LVLNUM_RAM:
        return LEVEL_LOCAL_DRAM;
    case PERF_MEM_LVLNUM_PMEM:
    case NUMBER_CXL:
        return LEVEL_CXL;
    case NUMBER_UNCACHED:
    case NUMBER_IO:
        return LEVEL_UNCACHED;
    default:
        return level_of_flags(source.mem_lvl);
    }
}

MemoryAccess data_source_decode(uint64_t word) {
    union perf_mem_data_src source = {word};
    bool is_near = (word >> HOPS_SHIFT & 7) == HOPS_SAME_NODE, is_far = source.mem_remote && !is_near;
    bool is_modified = source.mem_snoop & PERF_MEM_SNOOP_HITM || source.mem_snoopx & SNOOPX_PEER;
    Level level = level_of(source);
    if (level <= LEVEL_PEER_CACHE && is_far)
        level = LEVEL_REMOTE_CACHE;
    else if ((level == LEVEL_REMOTE_CACHE && is_near) ||
             (level >= LEVEL_L2 && level <= LEVEL_L4 && (is_modified || source.mem_snoopx & PERF_MEM_SNOOPX_FWD)))
        level = LEVEL_PEER_CACHE;
    else if (level == LEVEL_LOCAL_DRAM && is_far)
        level = LEVEL_REMOTE_DRAM;

    MemoryAccess access = {.word = 0};
    access.kind = source.mem_op & PERF_MEM_OP_LOAD    ? ACCESS_LOAD
                  : source.mem_op & PERF_MEM_OP_STORE ? ACCESS_STORE
                                                      : ACCESS_OTHER;
    access.level = level;
    access.is_hitm = access.kind == ACCESS_LOAD && is_modified;
    access.is_remote = is_far || level == LEVEL_REMOTE_CACHE || level == LEVEL_REMOTE_DRAM;
    access.is_locked = (source.mem_lock & PERF_MEM_LOCK_LOCKED) != 0;
    access.missed_tlb = (source.mem_dtlb & PERF_MEM_TLB_MISS) != 0;
    return access;
}
