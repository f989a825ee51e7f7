/* A snapshot of what sysfs says about CPUs and PMUs. Hotplug changes both, so a new one is taken after it. */
#pragma once

#include "common/string_list.h"
#include "pmu/problem.h"
#include "pmu/topology.h"

#define PMU_DIRECTORY "bus/event_source/devices"
#define PMU_NAME_MAX 64
#define CORE_TYPE_LIMIT 4

typedef enum PmuKind {
    PMU_SOFTWARE, /* needs no counter, and may join any group */
    PMU_CORE,     /* the CPU's own counters */
    PMU_UNCORE,   /* shared by several CPUs, and opened on one of them */
    PMU_OTHER,
} PmuKind;

typedef struct Pmu {
    char name[PMU_NAME_MAX];
    uint32_t type;
    PmuKind kind;
    CpuMask cpus; /* where it can be opened now */
} Pmu;

/* Reading tracefs needs privilege, so the caller supplies the way. */
typedef struct Tracepoints {
    int (*find)(const char *name, uint64_t *ret_id);
    int (*list)(StringList *names);
    int (*read_format)(const char *name, Buffer *format);
} Tracepoints;

/* The counters that serve one event alone. */
typedef enum Fixed {
    FIXED_CYCLES,
    FIXED_INSTRUCTIONS,
    FIXED_REF_CYCLES,
    FIXED_SLOTS,
    FIXED_COUNT,
} Fixed;

/* What a core has free. On a hybrid CPU, the least of its types. */
typedef struct Counters {
    unsigned general;
    uint64_t fixed;   /* a bit for each */
    bool is_measured; /* or else usual for such a CPU */
    Problem unsound;  /* set if they miscount */
} Counters;

typedef struct Machine {
    int sysfs_fd;
    Topology topology;
    VECTOR(Pmu) pmus;
    size_t core_pmu_count; /* above 1 on a hybrid CPU */
    Tracepoints tracepoints;
    Counters counters;
    char foreign_cpu[64]; /* its id, if it is not the one that this runs on */
} Machine;

int machine_new(const char *sysfs, Tracepoints tracepoints, Machine **ret);
Machine *machine_free(Machine *machine);
DEFINE_CLEANUP(Machine *, machine_free)

/* Whether other CPUs are online now. */
bool machine_is_outdated(const Machine *machine);

const Pmu *machine_find_pmu(const Machine *machine, const char *name);

/* Whether it is one of the like PMUs that are named `stem` and a number, as uncore_imc_3 is of uncore_imc. */
bool pmu_is_box_of(const Pmu *pmu, const char *stem);

/* Takes a glob for a PMU's name, perhaps with /ALIAS/ after it. */
bool machine_offers(const Machine *machine, const char *pattern);

/* The first core PMU's name, or "none". */
const char *machine_core_pmu_name(const Machine *machine);

/* Appends the names under a PMU's events/ that are events, and not attributes of one. */
int machine_list_aliases(const Machine *machine, const Pmu *pmu, StringList *aliases);
bool machine_has_alias(const Machine *machine, const char *pmu, const char *alias);
