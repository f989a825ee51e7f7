#include "count/counting.h"

#include "common/clock.h"
#include "count/describe.h"
#include "count/probing.h"
#include "kernel/descriptor.h"

/* Less than a second, so that a late beat does not make the next one too early. */
#define ENERGY_PERIOD_NS (900 * NS_PER_MS)

typedef VECTOR(Group *) GroupList;
typedef VECTOR(Meter *) MeterList;

struct Counting {
    GroupList groups;
    GroupList next; /* during a change; a group that stays is in both */
    CounterList next_readable;
    MeterList next_meters;

    /* Readers go before a waiting writer, and the writer only swaps the list. */
    pthread_rwlock_t lock;
    CounterList readable; /* borrowed from the groups */
    MeterList meters;
    Probing probing;
    int64_t energy_read_at; /* by the timer */
};

Counting *counting_new(void) {
    Counting *counting = calloc(1, sizeof(*counting));
    if (counting)
        pthread_rwlock_init(&counting->lock, NULL);
    return counting;
}

Counting *counting_free(Counting *counting) {
    if (counting) {
        counting_abandon(counting);
        VECTOR_FOREACH(group, counting->groups)
            group_free(*group);
        VECTOR_CLEAR(counting->groups);
        SWAP(counting->probing.probes, counting->probing.next);
        probing_abandon(&counting->probing);
        VECTOR_CLEAR(counting->readable);
        VECTOR_CLEAR(counting->meters);
        pthread_rwlock_destroy(&counting->lock);
        free(counting);
    }
    return NULL;
}

static Group *find_group(const GroupList *groups, const char *name) {
    VECTOR_FOREACH(group, *groups)
        if (streq((*group)->plan.name, name))
            return *group;
    return NULL;
}

static int compare_cpus(const void *a, const void *b) {
    return (*(Counter *const *)a)->cpu - (*(Counter *const *)b)->cpu;
}

static int prepare_next(Counting *counting, const Plan *plan, const Machine *machine, unsigned flags) {
    CounterList *list = &counting->next_readable;
    size_t used = 0;
    VECTOR_FOREACH(group, counting->next)
        used += group_descriptors(*group);
    if (probing_prepare(&counting->probing, plan, machine, flags, used) < 0)
        return -ENOMEM;
    used += counting->probing.descriptors;

    VECTOR_FOREACH(group, counting->next) {
        used -= group_descriptors(*group);
        int r = group_prepare(*group, machine, flags, used);
        if (r < 0)
            return r;
        used += group_descriptors(*group);
        if ((*group)->next_meter && !VECTOR_PUSH(counting->next_meters, (*group)->next_meter))
            return -ENOMEM;
        VECTOR_FOREACH(counter, (*group)->next)
            if (!VECTOR_PUSH(*list, *counter))
                return -ENOMEM;
    }
    /* A read interrupts its CPU. Those of one CPU follow each other, so that it wakes once. */
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(Counter *), compare_cpus);
    return 0;
}

int counting_prepare(Counting *counting, const Plan *plan, const Machine *machine, unsigned flags) {
    if (!VECTOR_RESERVE(counting->next, plan->groups.count))
        return -ENOMEM;
    VECTOR_FOREACH(wanted, plan->groups) {
        Group *group = find_group(&counting->groups, wanted->name);
        if (!group || !group_plan_equal(&group->plan, wanted))
            group = group_new(wanted, group, machine);
        if (!group)
            return -ENOMEM;
        counting->next.items[counting->next.count++] = group;
    }
    return prepare_next(counting, plan, machine, flags);
}

void counting_abandon(Counting *counting) {
    VECTOR_FOREACH(group, counting->groups)
        group_abandon(*group);
    VECTOR_FOREACH(group, counting->next)
        if (find_group(&counting->groups, (*group)->plan.name) != *group)
            group_free(*group);
    VECTOR_CLEAR(counting->next);
    VECTOR_CLEAR(counting->next_readable);
    VECTOR_CLEAR(counting->next_meters);
    probing_abandon(&counting->probing);
}

bool counting_commit(Counting *counting) {
    bool replaced = false;
    VECTOR_FOREACH(group, counting->next) {
        Group *older = find_group(&counting->groups, (*group)->plan.name);
        if (older && older != *group) {
            group_retire(older);
            totals_inherit((*group)->totals, PLANE_NOW);
        }
        replaced |= group_commit(*group);
    }
    probing_commit(&counting->probing);

    pthread_rwlock_wrlock(&counting->lock);
    SWAP(counting->probing.probes, counting->probing.next);
    SWAP(counting->readable, counting->next_readable);
    SWAP(counting->meters, counting->next_meters);
    pthread_rwlock_unlock(&counting->lock);

    /* What went is now in the place of what was to come. */
    SWAP(counting->groups, counting->next);
    VECTOR_FOREACH(group, counting->next)
        if (find_group(&counting->groups, (*group)->plan.name) != *group)
            group_retire(*group);
    counting_abandon(counting);
    return replaced;
}

int counting_tend(Counting *counting, const Machine *machine, unsigned flags) {
    int r = 0;
    VECTOR_FOREACH(group, counting->groups)
        if (!VECTOR_PUSH(counting->next, *group))
            r = -ENOMEM;
    if (r == 0)
        r = prepare_next(counting, NULL, machine, flags);
    if (r == 0)
        return counting_commit(counting);
    counting_abandon(counting);
    return r;
}

static bool may_share_a_cpu(const Group *a, const Group *b) {
    CpuMask shared = a->cpus;
    cpu_mask_intersect(&shared, &b->cpus);
    return target_is_task(&a->plan.target) || target_is_task(&b->plan.target) || cpu_mask_count(&shared) > 0;
}

static EventSet core_events(const Group *group) {
    return (group->pausing ? UINT64_MAX : group_open_events(group)) & group_plan_of_kind(&group->plan, PMU_CORE);
}

bool counting_would_multiplex(const Counting *counting, const char *name) {
    const Group *added = find_group(&counting->next, name);
    if (!added || added->started || !core_events(added))
        return false;

    const GroupPlan *plans[SECTION_LIMIT] = {&added->plan};
    EventSet events[SECTION_LIMIT] = {core_events(added)};
    size_t count = 1;
    /* A pinned group loses nothing, and holds its counters during the trial anyway. */
    VECTOR_FOREACH(group, counting->next)
        if (count < SECTION_LIMIT && *group != added && !(*group)->plan.pinned && core_events(*group) &&
            may_share_a_cpu(*group, added)) {
            plans[count] = &(*group)->plan;
            events[count++] = core_events(*group);
        }
    return count > 1 && !opening_fit_together(plans, events, count);
}

bool counting_wants_retry(const Counting *counting) {
    VECTOR_FOREACH(group, counting->groups)
        if (group_wants_retry(*group))
            return true;
    VECTOR_FOREACH(probe, counting->probing.probes)
        if (probe_wants_retry(*probe))
            return true;
    return false;
}

bool counting_check_tasks(Counting *counting) {
    bool any = false;
    VECTOR_FOREACH(group, counting->groups)
        any |= group_check_task(*group);
    VECTOR_FOREACH(probe, counting->probing.probes)
        any |= probe_check_task(*probe);
    return any;
}

bool counting_has_task_target(const Counting *counting) {
    VECTOR_FOREACH(group, counting->groups)
        if (target_is_task(&(*group)->plan.target) && !(*group)->plan.left_out.cause && !(*group)->target_gone)
            return true;
    VECTOR_FOREACH(probe, counting->probing.probes)
        if ((*probe)->identity.known && !(*probe)->target_gone)
            return true;
    return false;
}

static int describe_groups(const GroupList *groups, bool new_only, GroupStatusList *statuses) {
    if (!VECTOR_RESERVE(*statuses, groups->count))
        return -ENOMEM;
    VECTOR_FOREACH(group, *groups)
        if (!(new_only && (*group)->started) && describe_group(*group, &statuses->items[statuses->count++]) < 0)
            return -ENOMEM;
    return 0;
}

int counting_describe(const Counting *counting, GroupStatusList *statuses) {
    int r = describe_groups(&counting->groups, false, statuses);
    return r < 0 ? r : probing_describe(&counting->probing, false, statuses);
}

int counting_describe_new(const Counting *counting, GroupStatusList *statuses) {
    int r = describe_groups(&counting->next, true, statuses);
    return r < 0 ? r : probing_describe(&counting->probing, true, statuses);
}

const ProbeProgram *counting_probe_program(const Counting *counting, const char *name) {
    const Probe *probe = probe_list_find(&counting->probing.probes, name);
    return probe ? probe->program : NULL;
}

bool counting_read(Counting *counting, Reader reader) {
    int64_t now = descriptor_clock_ns();
    bool changed = false, energy_is_due = reader == READER_TIMER && now - counting->energy_read_at >= ENERGY_PERIOD_NS;
    bool with_energy = energy_is_due || reader == READER_CHANGE;
    if (energy_is_due)
        counting->energy_read_at = now;

    pthread_rwlock_rdlock(&counting->lock);
    VECTOR_FOREACH(counter, counting->readable)
        if (with_energy || !(*counter)->timer_only)
            changed |= counter_read(*counter, now);
    VECTOR_FOREACH(meter, counting->meters)
        meter_read(*meter, now);
    VECTOR_FOREACH(probe, counting->probing.probes)
        probe_read(*probe, now);
    pthread_rwlock_unlock(&counting->lock);
    return changed;
}
