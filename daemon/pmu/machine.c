#include "pmu/machine.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"

static PmuKind kind_by_name(const char *name) {
    static const char *const software[] = {"software", "tracepoint", "breakpoint", "kprobe", "uprobe", "msr"};
    if (text_lookup(software, ELEMENTS(software), name) >= 0)
        return PMU_SOFTWARE;
    return streq(name, "cpu") || streq(name, "cpum_cf") ? PMU_CORE : PMU_OTHER;
}

static int read_pmu(const Machine *machine, const char *name, Pmu *pmu) {
    char line[CPU_LIMIT * 3];
    uint64_t type;

    int r = file_read_line(line, sizeof(line), machine->sysfs_fd, PMU_DIRECTORY "/%s/type", name);
    if (r < 0)
        return r;
    if (parse_number(line, &type) < 0 || type > UINT32_MAX || !TEXT_COPY(pmu->name, name))
        return -EINVAL;
    pmu->type = (uint32_t)type;

    pmu->kind = PMU_CORE;
    r = file_read_line(line, sizeof(line), machine->sysfs_fd, PMU_DIRECTORY "/%s/cpus", name);
    if (r == -ENOENT) {
        pmu->kind = PMU_UNCORE;
        r = file_read_line(line, sizeof(line), machine->sysfs_fd, PMU_DIRECTORY "/%s/cpumask", name);
    }
    if (r == -ENOENT) {
        pmu->kind = kind_by_name(name);
        pmu->cpus = machine->topology.online;
        return 0;
    }
    if (r == 0)
        r = cpu_mask_parse(&pmu->cpus, line);
    cpu_mask_intersect(&pmu->cpus, &machine->topology.online);
    return r;
}

static int read_pmus(Machine *machine) {
    CLEANUP(string_list_clear) StringList names = {0};
    int r = file_list(&names, machine->sysfs_fd, PMU_DIRECTORY);
    if (r < 0)
        return r == -ENOENT ? 0 : r;

    VECTOR_FOREACH(name, names) {
        Pmu pmu = {0};
        r = read_pmu(machine, *name, &pmu);
        if (r < 0 || (pmu.kind == PMU_CORE && machine->core_pmu_count == CORE_TYPE_LIMIT))
            continue; /* a malformed PMU costs itself alone */
        if (!VECTOR_PUSH(machine->pmus, pmu))
            return -ENOMEM;
        machine->core_pmu_count += pmu.kind == PMU_CORE;
    }
    return 0;
}

static void name_core_types(Machine *machine) {
    VECTOR_FOREACH(pmu, machine->pmus)
        if (pmu->kind == PMU_CORE && machine->core_pmu_count > 1) {
            const char *short_name = text_after(pmu->name, "cpu_");
            int32_t number = place_number(short_name ? short_name : pmu->name);
            CPU_MASK_FOREACH(cpu, &pmu->cpus)
                machine->topology.cpus.items[cpu].place.core_type = number;
        }
}

/* On x86 the NMI watchdog is taken to hold a counter of cycles. */
static Counters assume_counters(const Machine *machine) {
    const uint64_t intel = BIT(FIXED_INSTRUCTIONS) | BIT(FIXED_REF_CYCLES);
    if (machine->core_pmu_count == 0)
        return (Counters){0};
    if (machine_offers(machine, "cpu*/slots/"))
        return (Counters){.general = machine->core_pmu_count > 1 ? 6 : 8, .fixed = intel | BIT(FIXED_SLOTS)};
    if (machine_offers(machine, "cpu*/bus-cycles/"))
        return (Counters){.general = 4, .fixed = intel};
    return machine_find_pmu(machine, "cpu") ? (Counters){.general = 5}
                                            : (Counters){.general = 6, .fixed = BIT(FIXED_CYCLES)};
}

int machine_new(const char *sysfs, Tracepoints tracepoints, Machine **ret) {
    CLEANUP(machine_freep) Machine *machine = calloc(1, sizeof(*machine));
    if (!machine)
        return -ENOMEM;
    machine->tracepoints = tracepoints;
    machine->sysfs_fd = open(sysfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (machine->sysfs_fd < 0)
        return negative_errno();

    (void)file_take_shortage();
    int r = topology_read(&machine->topology, machine->sysfs_fd);
    if (r == 0)
        r = read_pmus(machine);
    if (r < 0)
        return r;
    name_core_types(machine);
    machine->counters = assume_counters(machine);
    if ((r = file_take_shortage()) == 0)
        *ret = TAKE(machine);
    return r;
}

Machine *machine_free(Machine *machine) {
    if (machine) {
        closep(&machine->sysfs_fd);
        topology_clear(&machine->topology);
        VECTOR_CLEAR(machine->pmus);
        free(machine);
    }
    return NULL;
}

bool machine_is_outdated(const Machine *machine) {
    CpuMask online = {0};
    return topology_read_online(machine->sysfs_fd, &online) == 0 &&
           memcmp(&online, &machine->topology.online, sizeof(online)) != 0;
}

const Pmu *machine_find_pmu(const Machine *machine, const char *name) {
    VECTOR_FOREACH(pmu, machine->pmus)
        if (streq(pmu->name, name))
            return pmu;
    return NULL;
}

bool pmu_is_box_of(const Pmu *pmu, const char *stem) {
    const char *rest = text_after(pmu->name, stem);
    return pmu->kind == PMU_UNCORE && rest && rest[0] == '_' && rest[1] &&
           !rest[1 + strspn(rest + 1, "0123456789abcdef_")];
}

bool machine_offers(const Machine *machine, const char *pattern) {
    char glob[256], *rest = glob;
    TEXT_COPY(glob, pattern);
    strsep(&rest, "/");
    const char *alias = strsep(&rest, "/");
    VECTOR_FOREACH(pmu, machine->pmus)
        if ((fnmatch(glob, pmu->name, 0) == 0 || pmu_is_box_of(pmu, glob)) &&
            (!alias || !alias[0] || machine_has_alias(machine, pmu->name, alias)))
            return true;
    return false;
}

const char *machine_core_pmu_name(const Machine *machine) {
    VECTOR_FOREACH(pmu, machine->pmus)
        if (pmu->kind == PMU_CORE)
            return pmu->name;
    return "none";
}

int machine_list_aliases(const Machine *machine, const Pmu *pmu, StringList *aliases) {
    CLEANUP(string_list_clear) StringList names = {0};
    int r = file_list(&names, machine->sysfs_fd, PMU_DIRECTORY "/%s/events", pmu->name);
    if (r < 0)
        return r == -ENOENT ? 0 : r;

    VECTOR_FOREACH(name, names)
        if (!text_ends_with(*name, ".scale") && !text_ends_with(*name, ".unit") &&
            !text_ends_with(*name, ".snapshot") && !text_ends_with(*name, ".per-pkg") &&
            string_list_add(aliases, *name) < 0)
            return -ENOMEM;
    return 0;
}

bool machine_has_alias(const Machine *machine, const char *pmu, const char *alias) {
    char line[128];
    return file_read_line(line, sizeof(line), machine->sysfs_fd, PMU_DIRECTORY "/%s/events/%s", pmu, alias) == 0;
}
