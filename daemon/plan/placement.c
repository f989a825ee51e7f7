#include "plan/placement.h"

static bool same_package(const Topology *topology, int a, int b) {
    const TopologyCpu *left = &topology->cpus.items[a], *right = &topology->cpus.items[b];
    return left->place.socket == right->place.socket && left->die_id == right->die_id;
}

static bool same_core(const Topology *topology, int a, int b) {
    Place left = topology_core_of(topology, a), right = topology_core_of(topology, b);
    return place_compare(&left, &right) == 0;
}

typedef bool (*Relation)(const Topology *topology, int a, int b);

static bool any_related(const Topology *topology, Relation related, int cpu, const CpuMask *others) {
    CPU_MASK_FOREACH(other, others)
        if (related(topology, cpu, other))
            return true;
    return false;
}

/* A cpumask names one CPU of each thing that the PMU measures: mostly a package, but for cstate_core a core. */
static bool measures_cores(const Topology *topology, const Pmu *pmu) {
    bool several_in_a_package = false;
    CPU_MASK_FOREACH(cpu, &topology->online)
        if (!any_related(topology, same_core, cpu, &pmu->cpus))
            return false;
    int first = cpu_mask_next(&pmu->cpus, 0);
    CPU_MASK_FOREACH(cpu, &pmu->cpus)
        several_in_a_package |= cpu != first && same_package(topology, cpu, first);
    return several_in_a_package;
}

/* Events of one PMU that measures more than a CPU. They count for each package or core that the target touches. */
static int place_shared(Placements *placements, const Machine *machine, const Pmu *pmu, const CpuMask *target,
                        EventSet events, bool once_a_package) {
    const Topology *topology = &machine->topology;
    bool by_core = !once_a_package && measures_cores(topology, pmu);
    CpuMask candidates = pmu->cpus, taken = {0};
    if (pmu->kind != PMU_UNCORE)
        cpu_mask_intersect(&candidates, target);

    CPU_MASK_FOREACH(cpu, &candidates) {
        if (!any_related(topology, by_core ? same_core : same_package, cpu, target) ||
            (once_a_package && any_related(topology, same_package, cpu, &taken)))
            continue;
        Place place = by_core ? topology_core_of(topology, cpu) : topology_package_of(topology, cpu);
        CPU_MASK_FOREACH(earlier, &taken)
            place.die += !by_core && topology->cpus.items[earlier].place.socket == place.socket;
        cpu_mask_set(&taken, cpu);
        place.box = pmu->kind == PMU_UNCORE ? place_number(pmu->name) : 0;
        if (!VECTOR_PUSH(*placements, (Placement){.cpu = cpu, .place = place, .events = events, .box_type = pmu->type}))
            return -ENOMEM;
    }
    return 0;
}

static int place_on_each(Placements *placements, const GroupPlan *group, const Machine *machine, const CpuMask *cpus,
                         EventSet events, uint32_t core_type) {
    if (!events)
        return 0;
    if (target_is_task(&group->target))
        return VECTOR_PUSH(*placements, (Placement){.cpu = -1, .place = PLACE_HOST, .events = events}) ? 0 : -ENOMEM;
    CPU_MASK_FOREACH(cpu, cpus)
        if (!VECTOR_PUSH(*placements, (Placement){cpu, machine->topology.cpus.items[cpu].place, events, core_type, 0}))
            return -ENOMEM;
    return 0;
}

static EventSet events_of_pmu(const GroupPlan *group, const Pmu *pmu, bool per_package) {
    EventSet set = 0;
    EVENT_SET_FOREACH(i, group_plan_present(group))
        if (event_is_on(&group->events.items[i], pmu) && group->events.items[i].per_package == per_package)
            set |= BIT(i);
    return set;
}

int placements_make(Placements *placements, const GroupPlan *group, const Machine *machine) {
    CpuMask target = target_cpus(&group->target, &machine->topology), remaining = target;
    bool hybrid = machine->core_pmu_count > 1 && !target_is_task(&group->target);
    EventSet together = group_plan_of_kind(group, PMU_SOFTWARE);
    if (machine->core_pmu_count == 0) /* for the open to explain */
        together |= group_plan_of_kind(group, PMU_CORE);
    int r = 0;

    VECTOR_FOREACH(pmu, machine->pmus) {
        EventSet per_package = events_of_pmu(group, pmu, true), others = events_of_pmu(group, pmu, false);
        together &= ~per_package;
        if (per_package && r == 0)
            r = place_shared(placements, machine, pmu, &target, per_package, true);
        if (others && pmu->kind == PMU_UNCORE && r == 0)
            r = place_shared(placements, machine, pmu, &target, others, false);
        if (pmu->kind == PMU_OTHER && r == 0)
            r = place_on_each(placements, group, machine, &target, others, 0);
        if (pmu->kind == PMU_CORE && !hybrid)
            together |= others;
    }

    VECTOR_FOREACH(pmu, machine->pmus)
        if (pmu->kind == PMU_CORE && hybrid && r == 0) {
            CpuMask cpus = remaining;
            cpu_mask_intersect(&cpus, &pmu->cpus);
            cpu_mask_subtract(&remaining, &cpus);
            r = place_on_each(placements, group, machine, &cpus, together | events_of_pmu(group, pmu, false),
                              pmu->type);
        }
    return r < 0 ? r : place_on_each(placements, group, machine, &remaining, together, 0);
}

void placements_clear(Placements *placements) {
    VECTOR_CLEAR(*placements);
}

size_t placements_descriptors(const Placements *placements, EventSet events) {
    size_t count = 0;
    VECTOR_FOREACH(placement, *placements)
        count += bit_count(placement->events & events);
    return count;
}

void placement_aim(const Placement *placement, const Event *event, struct perf_event_attr *attr) {
    for (const Encoding *own = event->by_core_type; own < event->by_core_type + CORE_TYPE_LIMIT; own++)
        if (own->type && own->type == placement->core_type) {
            attr->type = own->type;
            attr->config = own->config;
            attr->config1 = own->config1;
        }
    if (event->on_every_box && placement->box_type)
        attr->type = placement->box_type;
    else if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        attr->config |= (uint64_t)placement->core_type << 32;
    else if (attr->type == PERF_TYPE_RAW && placement->core_type)
        attr->type = placement->core_type;
}

struct perf_event_attr placement_attr(const Placement *placement, const GroupPlan *group, size_t event_index) {
    struct perf_event_attr attr = group->events.items[event_index].attr;
    attr.size = sizeof(attr);
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.precise_ip = 0; /* x86 refuses it without a sample period */
    attr.inherit = attr.inherit_thread = group->target.kind == TARGET_PROCESS;

    placement_aim(placement, &group->events.items[event_index], &attr);
    /* The clocks count the same either way, and this way a user may count their own tasks. */
    if (attr_is_clock(&attr) && !attr.exclude_user && target_is_task(&group->target))
        attr.exclude_kernel = 1;
    return attr;
}
