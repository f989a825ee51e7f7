#pragma once

#include "common/buffer.h"

/* The kernel's largest NR_CPUS. */
#define CPU_LIMIT 8192

typedef struct CpuMask {
    uint64_t words[CPU_LIMIT / 64];
} CpuMask;

#define CPU_MASK_FOREACH(cpu, mask) for (int cpu = cpu_mask_next(mask, 0); cpu >= 0; cpu = cpu_mask_next(mask, cpu + 1))

static inline bool cpu_mask_has(const CpuMask *mask, int cpu) {
    return mask->words[cpu / 64] & BIT(cpu % 64);
}

static inline void cpu_mask_set(CpuMask *mask, int cpu) {
    mask->words[cpu / 64] |= BIT(cpu % 64);
}

/* The first CPU that is not below `from`, or -1. */
int cpu_mask_next(const CpuMask *mask, int from);
unsigned cpu_mask_count(const CpuMask *mask);
void cpu_mask_intersect(CpuMask *mask, const CpuMask *other);
void cpu_mask_subtract(CpuMask *mask, const CpuMask *other);

/* Adds the CPUs of a list such as "0-3,8 10-30:2". */
int cpu_mask_parse(CpuMask *mask, const char *text);
void cpu_mask_format(const CpuMask *mask, Buffer *out);
