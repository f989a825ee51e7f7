#include "count/group.h"

#include "kernel/descriptor.h"

#define DETACHED_AFTER_TICKS 2

static int succeed(Group *group, const Group *older) {
    const Target *target = &group->plan.target;
    if (!older || older->plan.target.kind != target->kind || older->plan.target.task != target->task ||
        group->plan.left_out.cause || target->kind == TARGET_CGROUPS)
        return 0;
    group->identity = older->identity;
    int r = totals_succeed(group->totals, &group->plan, older->totals, &older->plan);
    for (size_t i = 0; r == 0 && i < group->plan.events.count; i++)
        if (group->totals->inherited_columns[i] >= 0 && older->ever_open & BIT(group->totals->inherited_columns[i]))
            group->ever_open |= BIT(i);
    return r;
}

Group *group_new(const GroupPlan *plan, const Group *older, const Machine *machine) {
    Group *group = calloc(1, sizeof(*group));
    if (!group)
        return NULL;
    group->totals = totals_new(plan);
    group->problems = calloc(plan->events.count + 1, sizeof(Problem));
    if (!group->totals || !group->problems || group_plan_copy(&group->plan, plan) < 0 || succeed(group, older) < 0)
        return group_free(group);
    if (plan->target.kind == TARGET_CGROUPS && plan->events.count > 0 &&
        !(group->cgroups = cgroup_rows_new(plan, &machine->topology)))
        return group_free(group);
    for (size_t i = 0; i < plan->events.count; i++)
        group->problems[i] = plan->events.items[i].missing;
    return group;
}

Group *group_free(Group *group) {
    if (group) {
        group_abandon(group);
        meter_free(group->meter);
        cgroup_rows_free(group->cgroups);
        counter_list_clear(&group->counters);
        totals_unref(group->totals);
        group_plan_clear(&group->plan);
        free(group->problems);
        free(group);
    }
    return NULL;
}

static bool list_has(const CounterList *list, const Counter *counter) {
    VECTOR_FOREACH(item, *list)
        if (*item == counter)
            return true;
    return false;
}

static void drop_next(Group *group) {
    if (group->next_meter != group->meter)
        meter_free(group->next_meter);
    group->next_meter = NULL;
    VECTOR_FOREACH(counter, group->next)
        if (!list_has(&group->counters, *counter))
            counter_free(*counter);
    VECTOR_CLEAR(group->next);
}

void group_abandon(Group *group) {
    drop_next(group);
    group->prepared = false;
}

static EventSet worth_retrying(const Group *group) {
    EventSet set = 0;
    EVENT_SET_FOREACH(i, group_plan_present(&group->plan))
        if (cause_is_transient(group->problems[i].cause))
            set |= BIT(i);
    return set;
}

static bool may_improve(const Counter *counter, EventSet retry) {
    return counter->health == HEALTH_STARVED || (counter->placed & ~counter->open & retry);
}

/* A working counter gives way only to more events, and a starved one only to fewer that still use the hardware. */
static bool improves(const Group *group, const Counter *old, EventSet events, EventSet retry) {
    bool drops = old->open & ~events;
    if (old->health == HEALTH_STARVED)
        return drops && (events & group_plan_of_kind(&group->plan, PMU_CORE));
    return !drops && (events & ~old->open & retry);
}

static Counter *find_living(const Group *group, const Placement *placement) {
    VECTOR_FOREACH(counter, group->counters)
        if ((*counter)->cpu == placement->cpu && (*counter)->placed == placement->events &&
            (*counter)->health != HEALTH_DEAD)
            return *counter;
    return NULL;
}

/* Placements that differ in their CPU alone come in runs, and share a trial. */
static void fit_all(Opening *opening, const Placements *placements, EventSet *fitting) {
    for (size_t i = 0; i < placements->count; i++) {
        const Placement *placement = &placements->items[i];
        bool same =
            i > 0 && placement[-1].events == placement->events && placement[-1].core_type == placement->core_type;
        fitting[i] = same ? fitting[i - 1] : opening_fit(opening, placement);
    }
}

static int prepare_cpus(Group *group, Opening *opening, const Placements *placements, unsigned flags, size_t used) {
    size_t count = placements->count, order_count = 0;
    CLEANUP(freep) EventSet *fitting = calloc(count + 1, sizeof(*fitting));
    CLEANUP(freep) Order *orders = calloc(count + 1, sizeof(*orders));
    if (!fitting || !orders || !VECTOR_RESERVE(group->next, count))
        return -ENOMEM;

    EventSet retry = worth_retrying(group), affordable = 0;
    Counter **next = group->next.items;
    bool settled = true;
    for (group->next.count = 0; group->next.count < count; group->next.count++) {
        Counter *old =
            flags & TEND_REOPEN || group->paused ? NULL : find_living(group, &placements->items[group->next.count]);
        next[group->next.count] = old;
        settled = settled && old && !(flags & TEND_RETRY && may_improve(old, retry));
    }
    if (settled)
        return 0;

    fit_all(opening, placements, fitting);
    for (size_t i = 0; i < count; i++)
        affordable |= fitting[i];
    affordable = opening_afford(opening, placements, affordable, 1, used);
    for (size_t i = 0; i < count; i++)
        if (!next[i] || improves(group, next[i], fitting[i] & affordable, retry))
            orders[order_count++] =
                (Order){.placement = &placements->items[i], .events = fitting[i] & affordable, .tid = -1};

    int r = opening_run(opening, orders, order_count);
    for (size_t i = 0; i < order_count; i++) {
        Counter **slot = &next[orders[i].placement - placements->items], *opened = orders[i].counter;
        if (opened && (!*slot || improves(group, *slot, opened->open, retry)))
            *slot = opened;
        else
            counter_free(opened);
    }
    return r;
}

static int keep_counters(Group *group) {
    VECTOR_FOREACH(counter, group->counters)
        if (!VECTOR_PUSH(group->next, *counter))
            return -ENOMEM;
    return 0;
}

static int prepare_task(Group *group, Opening *opening, const Placements *placements, unsigned flags, size_t used) {
    if (group->target_gone)
        return 0;

    /* All threads have the same events, so the whole set of counters stays or goes. */
    EventSet retry = worth_retrying(group), events = 0;
    bool lost = !group->started || group->paused || (group->counters.count == 0 && flags & TEND_RETRY), hopeful = false,
         better = false;
    VECTOR_FOREACH(counter, group->counters) {
        lost |= (*counter)->health == HEALTH_DEAD;
        hopeful |= flags & TEND_RETRY && may_improve(*counter, retry);
    }
    if (!lost && !hopeful)
        return keep_counters(group);

    VECTOR_FOREACH(placement, *placements)
        events |= opening_fit(opening, placement);
    events =
        opening_afford(opening, placements, events, MAX(group->counters.count / MAX(placements->count, 1), 1), used);
    VECTOR_FOREACH(counter, group->counters)
        better |= improves(group, *counter, events & (*counter)->placed, retry);
    if (!lost && !better)
        return keep_counters(group);

    Problem problem = {0};
    int r = attach_open(opening, placements, events, used, &group->identity, &group->next, &problem);
    if (r == -ENOMEM)
        return r;
    if (r < 0 && !problem.cause)
        problem_set(&problem, CAUSE_ERROR, "check that /proc shows the task", "its threads cannot be listed: %s",
                    strerror(-r));
    group->target_gone = r == -ESRCH;
    if (r < 0 && !lost && !group->target_gone)
        return keep_counters(group);
    group->problem = problem;
    return 0;
}

/* Counters with no descriptor, which only note the time that is lost. */
static int prepare_pause(Group *group, Opening *opening, const Placements *placements) {
    if (group->target_gone)
        return 0;
    if (target_is_task(&group->plan.target)) { /* so that the task is known by now */
        group->target_gone = attach_check(&group->plan.target, &group->identity, NULL, &group->problem) == -ESRCH;
        if (group->target_gone)
            return 0;
    }
    VECTOR_FOREACH(placement, *placements) {
        Order order = {.placement = placement, .counter = group->paused ? find_living(group, placement) : NULL};
        if (!VECTOR_RESERVE(group->next, group->next.count + 1) ||
            (!order.counter && opening_run(opening, &order, 1) < 0))
            return -ENOMEM;
        group->next.items[group->next.count++] = order.counter;
    }
    return 0;
}

/* Without the program, the counters would be held for nothing. */
static int prepare_meter(Group *group) {
    bool is_same = group->meter && group->next.count == group->counters.count;
    for (size_t i = 0; is_same && i < group->next.count; i++)
        is_same = group->next.items[i] == group->counters.items[i];
    group->next_meter = is_same ? group->meter : NULL;
    if (is_same || !group_open_events(group))
        return 0;
    group->problem = (Problem){0};
    int r = meter_open(group->cgroups, &group->plan, &group->next, &group->next_meter, &group->problem);
    if (!group->next_meter)
        drop_next(group);
    return r;
}

int group_prepare(Group *group, const Machine *machine, unsigned flags, size_t descriptors_used) {
    Opening opening = {.plan = &group->plan, .machine = machine, .totals = group->totals, .problems = group->problems};
    CLEANUP(placements_clear) Placements placements = {0};
    group->prepared = true;
    group->pausing = flags & TEND_PAUSED;
    group->cpus = target_cpus(&group->plan.target, &machine->topology);
    bool lacks_bpf = group->cgroups && group->problem.cause && !cause_is_transient(group->problem.cause);
    if (group->plan.left_out.cause || lacks_bpf)
        return 0;

    int r = placements_make(&placements, &group->plan, machine);
    if (r < 0)
        return r;
    if (group->pausing)
        return prepare_pause(group, &opening, &placements);
    if (target_is_task(&group->plan.target))
        return prepare_task(group, &opening, &placements, flags, descriptors_used);

    /* A group of one event shows its death by standing still, which takes two reads. */
    for (int pass = 0; pass < 2 && flags & TEND_HOTPLUG; pass++)
        VECTOR_FOREACH(counter, group->counters)
            counter_read(*counter, descriptor_clock_ns());
    r = prepare_cpus(group, &opening, &placements, flags, descriptors_used);
    return r == 0 && group->cgroups ? prepare_meter(group) : r;
}

bool group_commit(Group *group) {
    CounterList old = group->counters;
    bool changed = false;

    if (group->meter && group->meter != group->next_meter)
        meter_retire(group->meter);
    group->counters = group->next;
    VECTOR_FOREACH(counter, old)
        if (!list_has(&group->counters, *counter)) {
            counter_retire(*counter);
            changed = true;
        }
    VECTOR_FOREACH(counter, group->counters) {
        if (!list_has(&old, *counter)) {
            counter_start(*counter);
            changed = true;
        }
        group->ever_open |= (*counter)->open;
    }
    VECTOR_FOREACH(counter, group->counters)
        counter_set_missing(*counter, (*counter)->placed & ~(*counter)->open & group->ever_open);

    if (group->next_meter && group->next_meter != group->meter)
        meter_start(group->next_meter);
    SWAP(group->meter, group->next_meter);
    group->next = old;
    if (changed)
        group->checked_enabled_ns = 0;
    changed = changed && group->started && !group->target_gone && !group->paused && !group->pausing;
    group->prepared = false;
    group->started = true;
    group->paused = group->pausing;
    return changed;
}

void group_retire(Group *group) {
    if (group->meter)
        meter_retire(group->meter);
    VECTOR_FOREACH(counter, group->counters)
        counter_retire(*counter);
}

bool group_wants_retry(const Group *group) {
    if (group->paused)
        return false;
    EventSet retry = worth_retrying(group);
    VECTOR_FOREACH(counter, group->counters)
        if ((*counter)->health == HEALTH_DEAD || may_improve(*counter, retry))
            return true;
    return cause_is_transient(group->problem.cause);
}

/* The kernel takes a task's events away, and does not tell, when it executes a set-ID program or when another thread's
 * exec takes its place. Then they stand still as if it were idle, while /proc shows that it is not. */
static bool events_are_detached(Group *group) {
    uint64_t ticks = group->identity.cpu_ticks, enabled_ns = 1;
    if (group->checked_enabled_ns > 0 && ticks < group->checked_ticks + DETACHED_AFTER_TICKS &&
        ticks >= group->checked_ticks)
        return false;
    VECTOR_FOREACH(counter, group->counters)
        enabled_ns += counter_probe(*counter);
    bool detached = enabled_ns == group->checked_enabled_ns;
    group->checked_ticks = ticks;
    group->checked_enabled_ns = enabled_ns;
    return detached;
}

bool group_check_task(Group *group) {
    if (!target_is_task(&group->plan.target) || !group->identity.known || group->target_gone)
        return false;
    int r = attach_check(&group->plan.target, &group->identity, NULL, &group->problem);
    group->target_gone = r == -ESRCH;
    if (r < 0 || !group_open_events(group) || !events_are_detached(group))
        return group->target_gone;
    VECTOR_FOREACH(counter, group->counters)
        (*counter)->health = HEALTH_DEAD;
    return true;
}

EventSet group_open_events(const Group *group) {
    EventSet open = 0;
    VECTOR_FOREACH(counter, *group_counters(group))
        open |= (*counter)->open;
    return open;
}

size_t group_descriptors(const Group *group) {
    size_t count = group->cgroups ? METER_FD_COUNT : 0;
    VECTOR_FOREACH(counter, *group_counters(group))
        count += (*counter)->member_count;
    return count;
}
