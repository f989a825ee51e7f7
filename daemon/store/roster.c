#include "store/roster.h"

Roster *roster_new(void) {
    Roster *roster = calloc(1, sizeof(*roster));
    if (roster)
        atomic_init(&roster->references, 1);
    return roster;
}

Roster *roster_ref(Roster *roster) {
    atomic_fetch_add(&roster->references, 1);
    return roster;
}

Roster *roster_unref(Roster *roster) {
    if (roster && atomic_fetch_sub(&roster->references, 1) == 1) {
        sampler_status_list_clear(&roster->samplers);
        group_status_list_clear(&roster->groups);
        families_clear(&roster->families);
        metric_set_unref(roster->metrics);
        VECTOR_CLEAR(roster->cpus);
        faults_clear(&roster->faults);
        string_list_clear(&roster->tokens);
        free(roster);
    }
    return NULL;
}

int roster_take_plan(Roster *roster, const Plan *plan, const Machine *machine) {
    roster->metrics = metric_set_ref(plan->metrics);
    roster->reserve = plan->reserve;
    roster->headcount = machine->topology.headcount;
    roster->counters = machine->counters;
    CPU_MASK_FOREACH(cpu, &machine->topology.online)
        if (!VECTOR_PUSH(roster->cpus, machine->topology.cpus.items[cpu].place))
            return -ENOMEM;
    return 0;
}

const GroupStatus *roster_find(const Roster *roster, const char *name) {
    VECTOR_FOREACH(group, roster->groups)
        if (streq(group->totals->name, name))
            return group;
    return NULL;
}

const GroupStatus *roster_find_section(const Roster *roster, const Totals *totals) {
    VECTOR_FOREACH(group, roster->groups)
        if (totals_same_section(group->totals, totals))
            return group;
    return NULL;
}
