#include "plan/plan.h"

int group_plan_copy(GroupPlan *copy, const GroupPlan *group) {
    *copy = *group;
    memset(&copy->events, 0, sizeof(copy->events));
    if (!VECTOR_RESERVE(copy->events, group->events.count))
        return -ENOMEM;
    VECTOR_FOREACH(event, group->events)
        copy->events.items[copy->events.count++] = *event;
    return 0;
}

void group_plan_clear(GroupPlan *group) {
    VECTOR_CLEAR(group->events);
}

bool group_plan_same_target(const GroupPlan *a, const GroupPlan *b) {
    return a->target.kind == b->target.kind && a->target.task == b->target.task &&
           memcmp(&a->target.cpus, &b->target.cpus, sizeof(CpuMask)) == 0 && a->pinned == b->pinned &&
           streq(a->target.cgroups, b->target.cgroups) && a->target.max_cgroups == b->target.max_cgroups &&
           a->target.split_sockets == b->target.split_sockets && a->publish == b->publish;
}

bool group_plan_equal(const GroupPlan *a, const GroupPlan *b) {
    bool equal = streq(a->name, b->name) && group_plan_same_target(a, b) &&
                 streq(a->left_out.reason, b->left_out.reason) && a->events.count == b->events.count;
    for (size_t i = 0; equal && i < a->events.count; i++)
        equal = event_equal(&a->events.items[i], &b->events.items[i]);
    return equal;
}

EventSet group_plan_present(const GroupPlan *group) {
    EventSet set = 0;
    for (size_t i = 0; i < group->events.count; i++)
        if (!group->events.items[i].missing.cause)
            set |= BIT(i);
    return set;
}

EventSet group_plan_of_kind(const GroupPlan *group, PmuKind kind) {
    EventSet set = 0;
    EVENT_SET_FOREACH(i, group_plan_present(group))
        if (group->events.items[i].kind == kind)
            set |= BIT(i);
    return set;
}

CpuMask target_cpus(const Target *target, const Topology *topology) {
    CpuMask cpus = topology->online;
    if (cpu_mask_next(&target->cpus, 0) >= 0)
        cpu_mask_intersect(&cpus, &target->cpus);
    else
        cpu_mask_subtract(&cpus, &topology->isolated);
    return cpus;
}
