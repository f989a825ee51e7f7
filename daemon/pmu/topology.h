/* Where each CPU sits, and the roll-ups that follow from that. */
#pragma once

#include "common/cpu_mask.h"
#include "common/vector.h"

#define PLACE_NONE (-1)

/* A CPU, or with some fields PLACE_NONE a core, socket, node or the whole host. */
typedef struct Place {
    int32_t cpu;
    int32_t socket;
    int32_t die; /* where core ids repeat within a socket; or which part of a package a shared PMU measures */
    int32_t core;
    int32_t node;
    int32_t core_type, box; /* by place_name(), or 0: the core PMU of a hybrid CPU, and a shared PMU */
} Place;

#define PLACE_HOST ((Place){PLACE_NONE, PLACE_NONE, PLACE_NONE, PLACE_NONE, PLACE_NONE, 0, 0})

typedef enum RollUp {
    BY_CPU,
    BY_CORE,
    BY_SOCKET,
    BY_NODE,
    BY_GLOBAL,
    BY_PMU,
} RollUp;

#define ROLL_UP_COUNT (BY_PMU + 1)
#define ROLL_UP_CHOICES "cpu, core, socket, node, pmu or global"

typedef struct TopologyCpu {
    Place place;
    int32_t die_id;
} TopologyCpu;

/* How many are online. */
typedef struct Headcount {
    unsigned cpus, cores, sockets;
} Headcount;

typedef struct Topology {
    Headcount headcount;
    CpuMask online;
    CpuMask isolated;
    VECTOR(TopologyCpu) cpus; /* by CPU number; set for those online */
} Topology;

int topology_read_online(int sysfs_fd, CpuMask *online);
int topology_read(Topology *topology, int sysfs_fd);
void topology_clear(Topology *topology);

/* The core or the package that an online CPU belongs to. */
Place topology_core_of(const Topology *topology, int cpu);
Place topology_package_of(const Topology *topology, int cpu);

/* A number for a name, which stays the same while the program runs. 0 past 1,023 names. */
int32_t place_number(const char *name);
const char *place_name(int32_t number);

const char *roll_up_name(RollUp by);
int roll_up_parse(const char *text, RollUp *ret);

/* The row of a roll-up that `place` adds to. A place wider than the roll-up keeps a row of its own. */
Place place_roll_up(Place place, RollUp by);
int place_compare(const Place *a, const Place *b);

/* Keeps this thread, and those that it starts, off isolated CPUs. The scheduler would use those of nohz_full=. */
void topology_leave_isolated_cpus(void);
