#include "count/probing.h"

#include "count/group.h"
#include "kernel/descriptor.h"

Probe *probe_list_find(const ProbeList *list, const char *name) {
    VECTOR_FOREACH(probe, *list)
        if (streq((*probe)->plan.base.name, name))
            return *probe;
    return NULL;
}

static bool stays(const Probe *probe, const ProbeList *others) {
    return probe_list_find(others, probe->plan.base.name) == probe;
}

bool probe_wants_retry(const Probe *probe) {
    return !probe->program && cause_is_transient(probe->problem.cause);
}

static bool is_current(const Probe *probe, const ProbePlan *plan, const Machine *machine, unsigned flags) {
    if (!probe || !probe_plan_equal(&probe->plan, plan))
        return false;
    if (probe->target_gone)
        return !probe->program;
    bool cpus_changed =
        flags & (TEND_REOPEN | TEND_HOTPLUG) || memcmp(&probe->online, &machine->topology.online, sizeof(CpuMask)) != 0;
    return probe->paused == ((flags & TEND_PAUSED) != 0) && !(flags & TEND_RETRY && probe_wants_retry(probe)) &&
           !(plan->shape.has_gates && cpus_changed);
}

int probing_prepare(Probing *probing, const Plan *plan, const Machine *machine, unsigned flags,
                    size_t descriptors_used) {
    size_t count = plan ? plan->probes.count : probing->probes.count;
    if (!VECTOR_RESERVE(probing->next, count))
        return -ENOMEM;
    probing->descriptors = 0;
    for (size_t i = 0; i < count; i++) {
        const ProbePlan *wanted = plan ? &plan->probes.items[i] : &probing->probes.items[i]->plan;
        Probe *probe = probe_list_find(&probing->probes, wanted->base.name);
        probing->descriptors += probe_plan_descriptors(wanted, machine);
        if (!is_current(probe, wanted, machine, flags)) {
            (void)descriptor_allowance(descriptors_used + probing->descriptors);
            int r = probe_new(wanted, probe, machine, flags & TEND_PAUSED, &probe);
            if (r < 0)
                return r;
        }
        probing->next.items[probing->next.count++] = probe;
    }
    return 0;
}

void probing_abandon(Probing *probing) {
    VECTOR_FOREACH(probe, probing->next)
        if (!stays(*probe, &probing->probes))
            probe_free(*probe);
    VECTOR_CLEAR(probing->next);
}

void probing_commit(Probing *probing) {
    VECTOR_FOREACH(probe, probing->next)
        if (!stays(*probe, &probing->probes))
            probe_start(*probe, probe_list_find(&probing->probes, (*probe)->plan.base.name));
    VECTOR_FOREACH(probe, probing->probes)
        if (!stays(*probe, &probing->next))
            probe_stop(*probe);
}

int probing_describe(const Probing *probing, bool fresh, GroupStatusList *statuses) {
    const ProbeList *list = fresh ? &probing->next : &probing->probes;
    if (!VECTOR_RESERVE(*statuses, statuses->count + list->count))
        return -ENOMEM;
    VECTOR_FOREACH(probe, *list)
        if (!fresh || ((*probe)->is_fresh && !stays(*probe, &probing->probes)))
            statuses->items[statuses->count++] = probe_describe(*probe);
    return 0;
}
