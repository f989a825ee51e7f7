#include "count/describe.h"

#include "common/log.h"
#include "common/text.h"
#include "count/diagnose.h"

/* A CPU that a change took out of the group goes on working, unlike an offline one. */
static bool is_left_behind(const Group *group, size_t row) {
    int cpu = group->totals->keys.items[row].place.cpu;
    const CpuMask *listed = &group->plan.target.cpus;
    return cpu != PLACE_NONE && cpu_mask_next(listed, 0) >= 0 && !cpu_mask_has(listed, cpu);
}

static void mark_cells(const Group *group) {
    Totals *totals = group->totals;
    /* With no counter at all, a task that lives on is still not being counted. */
    uint64_t unattended =
        target_is_task(&group->plan.target) && !group->target_gone && group->counters.count == 0 ? CELL_BLIND : 0;

    LOCKED(&totals->lock);
    for (size_t row = 0; row < totals->keys.count; row++)
        for (size_t column = 0; column < totals->column_count; column++)
            totals_cells(totals, row, PLANE_NOW)[column].flags =
                unattended | (is_left_behind(group, row) ? CELL_BLIND : 0);

    VECTOR_FOREACH(item, group->counters) {
        const Counter *counter = *item;
        Cell *cells = totals_cells(totals, counter->row, PLANE_NOW);
        EVENT_SET_FOREACH(column, counter->placed) {
            bool live = counter->open & BIT(column) && counter->health != HEALTH_STARVED;
            cells[column].flags = live && cells[column].flags != CELL_BLIND ? CELL_LIVE : CELL_BLIND;
        }
    }
}

static void set_unplaced(const Group *group, Problem *problem) {
    if (group->problem.cause)
        *problem = group->problem;
    else
        problem_set(problem, CAUSE_NO_TARGET, "change CPUs=, or bring its CPUs online",
                    "none of the group's CPUs is online and has this PMU");
}

int describe_group(const Group *group, GroupStatus *status) {
    const GroupPlan *plan = &group->plan;
    *status = (GroupStatus){.totals = totals_ref(group->cgroups ? group->cgroups->totals : group->totals),
                            .target = plan->target};
    status->target.cpus = group->cpus;
    status->events = calloc(plan->events.count + 1, sizeof(EventStatus));
    if (!status->events)
        return -ENOMEM;
    if (!group->prepared)
        mark_cells(group);

    EventSet open = group_open_events(group), failing = 0, starved = 0;
    VECTOR_FOREACH(counter, *group_counters(group)) {
        failing |= (*counter)->placed & ~(*counter)->open;
        starved |= (*counter)->health == HEALTH_STARVED ? (*counter)->open : 0;
    }
    EventSet exited = group->target_gone ? group->ever_open : 0;
    EventSet paused = group->pausing ? failing : 0;

    for (size_t i = 0; i < plan->events.count; i++) {
        EventStatus *event = &status->events[i];
        if (exited & BIT(i))
            event->state = STATE_EXITED;
        else if (paused & BIT(i))
            event->state = STATE_PAUSED;
        else if (starved & BIT(i))
            event->state = STATE_STARVED;
        else if (!(open & ~failing & BIT(i))) {
            event->state = open & BIT(i) ? STATE_PARTIAL : STATE_FAILED;
            event->problem = group->problems[i];
            if (!(failing & BIT(i)) && !plan->events.items[i].missing.cause)
                set_unplaced(group, &event->problem);
        }
    }

    if (plan->left_out.cause) {
        status->state = plan->faulty ? STATE_INVALID : STATE_DISABLED;
        status->problem = plan->left_out;
    } else if (exited) {
        status->state = STATE_EXITED;
        status->problem = group->problem;
    } else if (paused) {
        status->state = STATE_PAUSED;
        problem_set(&status->problem, CAUSE_PAUSED, "wait, or run perfstatctl resume",
                    "the counters are lent to another tool");
    } else if (starved) {
        status->state = STATE_STARVED;
        diagnose_never_runs(&status->problem);
    } else if (!open) {
        status->state = STATE_FAILED;
        status->problem = group->problem.cause ? group->problem : status->events[0].problem;
    }
    return 0;
}

static void log_probe_changes(const GroupStatus *before, const GroupStatus *status) {
    const Problem *problem = &status->problem;
    char field[SECTION_NAME_MAX + 16];
    const char *const fields[] = {field, NULL}, *name = status->totals->name;
    TEXT_FORMAT(field, "PERFSTATD_PROBE=%s", name);
    if ((before && before->state == status->state) || status->state == STATE_DISABLED)
        return;
    if (status->state == STATE_COUNTING)
        log_with(LOG_INFO, fields, "Probe %s: counting %s.", name, status->totals->probe.tracepoint);
    else if (status->state == STATE_EXITED)
        log_with(LOG_INFO, fields, "Probe %s: %s; its totals stay.", name, problem->reason);
    else
        log_with(LOG_WARNING, fields, "Probe %s: %s. Remedy: %s.", name, problem->reason, problem->remedy);
}

void describe_log_changes(const GroupStatus *before, const GroupStatus *status) {
    const Totals *totals = status->totals;
    size_t counting = 0;

    /* A pause is logged once, by the call that asks for it. */
    if (status->state == STATE_PAUSED || (before && before->state == STATE_PAUSED && status->state == STATE_COUNTING))
        return;
    if (totals->kind == TARGET_PROBE) {
        log_probe_changes(before, status);
        return;
    }
    char field[SECTION_NAME_MAX + 16];
    const char *const fields[] = {field, NULL};
    TEXT_FORMAT(field, "PERFSTATD_GROUP=%s", totals->name);

    for (size_t i = 0; i < totals->column_count; i++) {
        const Problem *problem = &status->events[i].problem;
        counting += status->events[i].state <= STATE_PARTIAL;
        if (problem->cause == (before ? before->events[i].problem.cause : CAUSE_NONE))
            continue;
        if (problem->cause)
            log_with(LOG_WARNING, fields, "Group %s: %s does not count%s: %s. Remedy: %s.", totals->name,
                     totals->labels[i].name, status->events[i].state == STATE_PARTIAL ? " on every CPU" : "",
                     problem->reason, problem->remedy);
        else if (status->events[i].state == STATE_COUNTING)
            log_with(LOG_INFO, fields, "Group %s: %s counts now.", totals->name, totals->labels[i].name);
    }

    if (before && before->state == status->state)
        return;
    if (status->state == STATE_COUNTING)
        log_with(LOG_INFO, fields, "Group %s: counting %zu of %zu events.", totals->name, counting,
                 totals->column_count);
    else if (status->state == STATE_STARVED)
        log_with(LOG_WARNING, fields, "Group %s: %s. Remedy: %s.", totals->name, status->problem.reason,
                 status->problem.remedy);
    else if (status->state == STATE_EXITED)
        log_with(LOG_INFO, fields, "Group %s: %s; its totals stay.", totals->name, status->problem.reason);
    else if (status->state == STATE_INVALID)
        log_with(LOG_WARNING, fields, "Group %s: left out for its faults.", totals->name);
}
