#include "pmu/generic.h"

#include <linux/perf_event.h>

#include "common/text.h"

static const GenericEvent plain_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
};

/* Indexed by the kernel's cache ids and operation ids. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const operations[] = {"load", "store", "prefetch"};
static const char *const accesses[] = {"loads", "stores", "prefetches"};

bool generic_event_at(size_t index, GenericEvent *ret) {
    if (index < ELEMENTS(plain_events)) {
        *ret = plain_events[index];
        return true;
    }
    index -= ELEMENTS(plain_events);
    size_t missed = index % 2, operation = index / 2 % ELEMENTS(operations), cache = index / 2 / ELEMENTS(operations);
    if (cache >= ELEMENTS(caches))
        return false;

    *ret = (GenericEvent){.type = PERF_TYPE_HW_CACHE, .config = cache | operation << 8 | missed << 16};
    TEXT_FORMAT(ret->name, "%s-%s%s", caches[cache], (missed ? operations : accesses)[operation],
                missed ? "-misses" : "");
    TEXT_FORMAT(ret->alias, "%s-%s%s", caches[cache], (missed ? accesses : operations)[operation],
                missed ? "-misses" : "");
    return true;
}

bool generic_event_find(const char *name, GenericEvent *ret) {
    for (size_t i = 0; name[0] && generic_event_at(i, ret); i++)
        if (strcasecmp(name, ret->name) == 0 || strcasecmp(name, ret->alias) == 0)
            return true;
    return false;
}
