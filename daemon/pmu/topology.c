#include "pmu/topology.h"

#include <fcntl.h>
#include <sched.h>

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/thread.h"

#define CPU_DIRECTORY "devices/system/cpu"
#define NODE_DIRECTORY "devices/system/node"

static const char *const roll_up_names[ROLL_UP_COUNT] = {"cpu", "core", "socket", "node", "global", "pmu"};
static char place_names[1024][64];

static int read_cpu_list(int sysfs_fd, const char *directory, const char *name, CpuMask *mask) {
    char line[CPU_LIMIT * 3];
    int r = file_read_line(line, sizeof(line), sysfs_fd, "%s/%s", directory, name);
    return r < 0 ? r : cpu_mask_parse(mask, line);
}

/* Leaves `id` alone where the architecture has no such id: the file is missing or holds -1. */
static int read_id(int sysfs_fd, int cpu, const char *name, int32_t *id) {
    char line[32];
    uint64_t number;
    int r = file_read_line(line, sizeof(line), sysfs_fd, CPU_DIRECTORY "/cpu%d/topology/%s", cpu, name);
    if (r == 0 && parse_number(line, &number) == 0 && number <= INT32_MAX)
        *id = (int32_t)number;
    return r == -ENOENT ? 0 : r;
}

static int read_cpu(int sysfs_fd, int cpu, TopologyCpu *entry) {
    *entry = (TopologyCpu){.place = {.cpu = cpu, .core = cpu}, .die_id = PLACE_NONE};
    int r = read_id(sysfs_fd, cpu, "physical_package_id", &entry->place.socket);
    if (r == 0)
        r = read_id(sysfs_fd, cpu, "core_id", &entry->place.core);
    if (r == 0)
        r = read_id(sysfs_fd, cpu, "die_id", &entry->die_id);
    entry->place.die = entry->die_id;
    /* Arm has no dies, but numbers its cores within each cluster. */
    if (r == 0 && entry->die_id == PLACE_NONE)
        r = read_id(sysfs_fd, cpu, "cluster_id", &entry->place.die);
    return r;
}

static int read_nodes(Topology *topology, int sysfs_fd) {
    CLEANUP(string_list_clear) StringList names = {0};
    int r = file_list(&names, sysfs_fd, NODE_DIRECTORY);
    if (r < 0)
        return r == -ENOENT ? 0 : r;

    VECTOR_FOREACH(name, names) {
        const char *suffix = text_after(*name, "node");
        uint64_t node;
        char file[64];
        if (!suffix || parse_number(suffix, &node) < 0 || !TEXT_FORMAT(file, "%s/cpulist", *name))
            continue;
        CpuMask cpus = {0};
        r = read_cpu_list(sysfs_fd, NODE_DIRECTORY, file, &cpus);
        if (r < 0 && r != -ENOENT)
            return r;
        cpu_mask_intersect(&cpus, &topology->online);
        CPU_MASK_FOREACH(cpu, &cpus)
            topology->cpus.items[cpu].place.node = (int32_t)node;
    }
    return 0;
}

static bool core_ids_repeat(const Topology *topology) {
    CPU_MASK_FOREACH(cpu, &topology->online)
        for (int other = cpu_mask_next(&topology->online, 0); other < cpu;
             other = cpu_mask_next(&topology->online, other + 1)) {
            const Place *a = &topology->cpus.items[cpu].place, *b = &topology->cpus.items[other].place;
            if (a->socket == b->socket && a->core == b->core && a->die != b->die)
                return true;
        }
    return false;
}

static Headcount measure(const Topology *topology) {
    Headcount headcount = {0};
    CPU_MASK_FOREACH(cpu, &topology->online) {
        bool is_new_core = true, is_new_socket = true;
        for (int other = cpu_mask_next(&topology->online, 0); other < cpu && is_new_core;
             other = cpu_mask_next(&topology->online, other + 1)) {
            const Place *a = &topology->cpus.items[cpu].place, *b = &topology->cpus.items[other].place;
            is_new_socket &= a->socket != b->socket;
            is_new_core = a->socket != b->socket || a->die != b->die || a->core != b->core;
        }
        headcount = (Headcount){headcount.cpus + 1, headcount.cores + is_new_core, headcount.sockets + is_new_socket};
    }
    return headcount;
}

int topology_read_online(int sysfs_fd, CpuMask *online) {
    return read_cpu_list(sysfs_fd, CPU_DIRECTORY, "online", online);
}

/* Either may be missing, and an empty nohz_full reads "(null)". */
static void read_isolated(int sysfs_fd, const char *directory, CpuMask *isolated) {
    (void)read_cpu_list(sysfs_fd, directory, "isolated", isolated);
    (void)read_cpu_list(sysfs_fd, directory, "nohz_full", isolated);
}

void topology_leave_isolated_cpus(void) {
    CpuMask isolated = {0}, allowed = {0};
    read_isolated(AT_FDCWD, "/sys/" CPU_DIRECTORY, &isolated);
    if (cpu_mask_count(&isolated) == 0 || sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed) < 0)
        return;
    cpu_mask_subtract(&allowed, &isolated);
    /* This fails, and so changes nothing, where the administrator allows only isolated ones. */
    (void)sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
}

int topology_read(Topology *topology, int sysfs_fd) {
    int r = topology_read_online(sysfs_fd, &topology->online);
    if (r < 0)
        return r;
    read_isolated(sysfs_fd, CPU_DIRECTORY, &topology->isolated);

    CPU_MASK_FOREACH(cpu, &topology->online) {
        if (!VECTOR_RESERVE(topology->cpus, (size_t)cpu + 1))
            return -ENOMEM;
        topology->cpus.count = (size_t)cpu + 1;
        r = read_cpu(sysfs_fd, cpu, &topology->cpus.items[cpu]);
        if (r < 0)
            return r;
    }
    if (!core_ids_repeat(topology))
        CPU_MASK_FOREACH(cpu, &topology->online)
            topology->cpus.items[cpu].place.die = PLACE_NONE;
    topology->headcount = measure(topology);
    return read_nodes(topology, sysfs_fd);
}

void topology_clear(Topology *topology) {
    VECTOR_CLEAR(topology->cpus);
    *topology = (Topology){0};
}

Place topology_core_of(const Topology *topology, int cpu) {
    Place place = topology->cpus.items[cpu].place;
    place.cpu = PLACE_NONE;
    return place;
}

Place topology_package_of(const Topology *topology, int cpu) {
    Place package = PLACE_HOST;
    package.socket = topology->cpus.items[cpu].place.socket;
    package.node = topology->cpus.items[cpu].place.node;
    CPU_MASK_FOREACH(other, &topology->online) {
        const Place *place = &topology->cpus.items[other].place;
        if (place->socket == package.socket && place->node != package.node)
            package.node = PLACE_NONE;
    }
    return package;
}

int32_t place_number(const char *name) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&lock);
    for (int32_t number = 1; number < (int32_t)ELEMENTS(place_names); number++) {
        if (!place_names[number][0])
            TEXT_COPY(place_names[number], name);
        if (streq(place_names[number], name))
            return number;
    }
    return 0;
}

const char *place_name(int32_t number) {
    return place_names[number];
}

const char *roll_up_name(RollUp by) {
    return roll_up_names[by];
}

int roll_up_parse(const char *text, RollUp *ret) {
    int index = text_lookup(roll_up_names, ROLL_UP_COUNT, text);
    if (index < 0)
        return -EINVAL;
    *ret = (RollUp)index;
    return 0;
}

Place place_roll_up(Place place, RollUp by) {
    Place row = PLACE_HOST;
    row.core_type = by == BY_GLOBAL ? 0 : place.core_type;
    row.box = by == BY_PMU ? place.box : 0;
    if (by == BY_CPU && place.cpu != PLACE_NONE)
        row.cpu = place.cpu;
    else if (by == BY_NODE && place.node != PLACE_NONE)
        row.node = place.node;
    else if (by != BY_GLOBAL) {
        row.socket = place.socket;
        if (by <= BY_CORE && place.core != PLACE_NONE) {
            row.die = place.die;
            row.core = place.core;
        }
    }
    return row;
}

int place_compare(const Place *a, const Place *b) {
    /* Unsigned, so that wider places come last. */
    const uint32_t left[] = {a->cpu, a->node, a->socket, a->die, a->core, a->core_type, a->box};
    const uint32_t right[] = {b->cpu, b->node, b->socket, b->die, b->core, b->core_type, b->box};
    for (size_t i = 0; i < ELEMENTS(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}
