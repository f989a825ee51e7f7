#include "plan/plan.h"

#include "common/text.h"
#include "plan/binder.h"
#include "plan/cgroup_layout.h"
#include "plan/probe_plan.h"
#include "plan/sampler_plan.h"
#include "pmu/family.h"

static uint64_t hash_text(const char *text) {
    uint64_t hash = 0;
    while (*text)
        hash = hash * 131 + (unsigned char)*text++;
    return hash;
}

static void family_in_group(const GroupPlan *group, const Event *event, Family *family) {
    family_of(&event->label, target_family_prefix(group->target.kind), family);
}

/* Gives 1 if the group has this very event already, as when a drop-in repeats it. */
static int claim_names(Planner *planner, size_t group_index, const Event *event, Error *error) {
    const GroupPlan *group = &planner->plan->groups.items[group_index];
    Family family, other_family;
    family_in_group(group, event, &family);
    if (family_name_is_reserved(family.name))
        return FAIL(error, -EEXIST, "the metric name %s is taken; give \"%s\" another name=", family.name,
                    event->label.name);

    uint64_t hash = hash_text(family.name);
    VECTOR_FOREACH(claim, planner->claims) {
        const GroupPlan *owner = &planner->plan->groups.items[claim->group];
        const Event *other = &owner->events.items[claim->event];
        bool same_name = streq(event->label.name, other->label.name), same_family = claim->family_hash == hash;
        if (same_family) {
            family_in_group(owner, other, &other_family);
            same_family = streq(family.name, other_family.name);
        }
        if (!same_name && !same_family)
            continue;
        if (same_name && !event_same_count(event, other))
            return FAIL(error, -EEXIST, "another event of [Group %s] has the name %s too; give each a name= of its own",
                        owner->name, event->label.name);
        if (!event_same_count(event, other))
            return FAIL(error, -EEXIST,
                        "\"%s\" and \"%s\" of [Group %s] would share the name %s; give one a name=", event->label.name,
                        other->label.name, owner->name, family.name);
        if (owner == group && !same_name)
            return FAIL(error, -EEXIST, "\"%s\" and \"%s\" are one event, and would share the name %s; list it once",
                        event->label.name, other->label.name, family.name);
        if (owner == group)
            return 1;
    }
    return VECTOR_PUSH(planner->claims, (Claim){group_index, group->events.count, hash}) ? 0 : -ENOMEM;
}

/* What no open would reveal, or would reveal only as EINVAL. */
static void check_target(const Machine *machine, const Target *target, Event *event) {
    if (!event->missing.cause && target->kind == TARGET_CGROUPS &&
        (event->kind > PMU_CORE || event->per_package || event->label.level))
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED,
                    "move it to a group without Cgroups=", "PMU %s cannot tell cgroups apart", event->pmu);
    if (event->missing.cause || !target_is_task(target))
        return;
    if (event->kind == PMU_UNCORE || event->per_package)
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, "move it to a group without Process= or Thread=",
                    "PMU %s is shared by several CPUs, and cannot tell tasks apart", event->pmu);
    else if (event->kind == PMU_CORE && machine->core_pmu_count > 1)
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, "pin the task, and count its CPUs with CPUs=",
                    "on a CPU with two core types, a task's time on the other type would be taken for multiplexing");
}

int planner_add_event(Planner *planner, size_t group_index, Event event, Error *error) {
    GroupPlan *group = &planner->plan->groups.items[group_index];
    if (event.misspelt && planner->strictness == PLAN_STRICT)
        return FAIL(error, -EINVAL, "%s", event.missing.reason);
    check_target(planner->machine, &group->target, &event);

    int r = claim_names(planner, group_index, &event, error);
    if (r != 0)
        return MIN(r, 0);
    if (group->target.kind == TARGET_CGROUPS && group->events.count == CGROUP_EVENT_LIMIT)
        return FAIL(error, -E2BIG, "a group with Cgroups= may have %d events", CGROUP_EVENT_LIMIT);
    if (group->events.count == GROUP_EVENT_LIMIT)
        return FAIL(error, -E2BIG, "a group may have %d events", GROUP_EVENT_LIMIT);
    return VECTOR_PUSH(group->events, event) ? 0 : -ENOMEM;
}

static void begin_section(GroupPlan *group, const Section *section) {
    const TargetValues *values = &section->target;
    *group = (GroupPlan){.publish = values->publish, .faulty = section->faulty, .uncounted = section->temporary};
    TEXT_COPY(group->name, section->name);
    group->target.cpus = values->cpus;
    group->target.task = (pid_t)(values->process ? values->process : values->thread);
    group->target.kind = values->process ? TARGET_PROCESS : values->thread ? TARGET_THREAD : TARGET_CPUS;
}

static void end_section(GroupPlan *group, const Section *section, const Faults *faults) {
    const Fault *fault = faults_find(faults, section->title);
    if (group->faulty && fault)
        problem_set(&group->left_out, CAUSE_CONFIGURATION, "mend the section; perfstatd --check lists its faults",
                    "%s:%u: %s", fault->file, fault->line, fault->message);
    else if (group->faulty || (section->enabled && group->events.count == 0 && section->presets.count == 0)) {
        group->faulty = true;
        problem_set(&group->left_out, CAUSE_CONFIGURATION, "mend the other faults first", "there are too many faults");
    } else if (!section->enabled)
        problem_set(&group->left_out, CAUSE_CONFIGURATION, "change Enabled= or the condition",
                    "the section has Enabled=no, or a ConditionCPU= or ConditionPMU= that does not hold");
    if (group->left_out.cause)
        VECTOR_CLEAR(group->events);
}

static int aim_at_cgroups(Plan *plan, GroupPlan *group, const Section *section) {
    Target *target = &group->target;
    VECTOR_FOREACH(glob, section->group.cgroups) {
        size_t length = strlen(target->cgroups);
        if (!text_format(target->cgroups + length, sizeof(target->cgroups) - length, "%s%s", length ? " " : "",
                         glob->text)) {
            group->faulty = true;
            return faults_add(&plan->faults, glob->origin, section->title, "Cgroups= may have 1023 characters in all");
        }
        target->kind = TARGET_CGROUPS;
        target->max_cgroups = (size_t)section->group.max_cgroups;
        target->split_sockets = section->group.split_sockets;
    }
    return 0;
}

int planner_add_group(Planner *planner, const Section *section) {
    const GroupValues *values = &section->group;
    Plan *plan = planner->plan;
    size_t index = plan->groups.count, claim_count = planner->claims.count;
    if (!VECTOR_PUSH(plan->groups, (GroupPlan){0}))
        return -ENOMEM;
    GroupPlan *group = &plan->groups.items[index];
    begin_section(group, section);
    group->pinned = values->pinned;
    TEXT_COPY(group->owner, section->presets.count > 0 ? section->name : "");
    if (aim_at_cgroups(plan, group, section) < 0)
        return -ENOMEM;

    VECTOR_FOREACH(item, values->events) {
        if (!section->enabled || plan->faults.count > FAULT_LIMIT * (size_t)2)
            break;
        Error error = {0};
        Event event;
        int r = event_parse(planner->machine, item->text, &event, &error);
        if (r == 0)
            r = planner_add_event(planner, index, event, &error);
        if (r < 0 && !error.text[0])
            return r;
        if (r < 0 && faults_add(&plan->faults, item->origin, section->title, error.text) < 0)
            return -ENOMEM;
        group->faulty |= r < 0;
        if (r == -E2BIG) {
            planner->claims.count--;
            break;
        }
    }

    end_section(group, section, &plan->faults);
    if (group->left_out.cause)
        planner->claims.count = claim_count;
    return 0;
}

GroupPlan planner_take_group(Planner *planner) {
    size_t last = --planner->plan->groups.count;
    while (planner->claims.count > 0 && planner->claims.items[planner->claims.count - 1].group == last)
        planner->claims.count--;
    return planner->plan->groups.items[last];
}

/* For a section of one event, whose plan was filled with `result`. */
static int end_filled(const Planner *planner, GroupPlan *base, const Section *section, int result, Origin origin,
                      Error *error) {
    const Event *wanted = base->events.items;
    if (result == 0 && wanted && wanted->misspelt && planner->strictness == PLAN_STRICT)
        result = FAIL(error, -EINVAL, "%s", wanted->missing.reason);
    if (result < 0 && !error->text[0])
        return result;
    if (result < 0 && faults_add(&planner->plan->faults, origin, section->title, error->text) < 0)
        return -ENOMEM;
    base->faulty |= result < 0;
    end_section(base, section, &planner->plan->faults);
    return 0;
}

static int add_sampler(const Planner *planner, const Section *section, const DaemonValues *daemon) {
    Plan *plan = planner->plan;
    if (!VECTOR_PUSH(plan->samplers, (SamplerPlan){0}))
        return -ENOMEM;
    SamplerPlan *sampler = &plan->samplers.items[plan->samplers.count - 1];
    begin_section(&sampler->base, section);

    Error error = {0};
    int r = !section->enabled || section->faulty ? 0
            : plan->samplers.count > SAMPLER_LIMIT
                ? FAIL(&error, -E2BIG, "there may be %d samplers", SAMPLER_LIMIT)
                : sampler_plan_fill(sampler, &section->sampler, daemon, planner->machine, &error);
    const ItemList *event = &section->sampler.event;
    return end_filled(planner, &sampler->base, section, r, event->count > 0 ? event->items->origin : section->origin,
                      &error);
}

static bool has_sampler(const Plan *plan, const char *name) {
    VECTOR_FOREACH(sampler, plan->samplers)
        if (streq(sampler->base.name, name))
            return true;
    return false;
}

static int add_probe(const Planner *planner, const Section *section, const DaemonValues *daemon) {
    Plan *plan = planner->plan;
    if (!VECTOR_RESERVE(plan->probes, plan->probes.count + 1) ||
        !VECTOR_RESERVE(plan->samplers, plan->samplers.count + 1))
        return -ENOMEM;
    ProbePlan *probe = memset(&plan->probes.items[plan->probes.count++], 0, sizeof(*probe));
    begin_section(&probe->base, section);

    Error error = {0};
    Origin origin = section->origin;
    bool stacks = section->probe.callchain;
    int r = !section->enabled || section->faulty ? 0
            : plan->probes.count > PROBE_LIMIT   ? FAIL(&error, -E2BIG, "there may be %d probes", PROBE_LIMIT)
            : stacks && has_sampler(plan, section->name)
                ? FAIL(&error, -EEXIST, "its stacks would go under the name of [Sampler %s]", section->name)
                : probe_plan_fill(probe, &section->probe, planner->machine, &origin, &error);
    r = end_filled(planner, &probe->base, section, r, origin, &error);
    return r == 0 && stacks && group_plan_present(&probe->base)
               ? probe_plan_sampler(probe, daemon, &plan->samplers.items[plan->samplers.count++])
               : r;
}

int plan_make(Plan *plan, const Settings *settings, const Machine *machine, Strictness strictness) {
    Planner planner = {.plan = plan, .settings = settings, .machine = machine, .strictness = strictness};
    const DaemonValues *daemon = &settings->main.daemon;
    plan->reserve = (unsigned)daemon->reserve;
    int r = faults_append(&plan->faults, &settings->faults);
    VECTOR_FOREACH(section, settings->sections)
        if (r == 0 && section->kind == SECTION_GROUP && !section->preset)
            r = planner_add_group(&planner, section);
        else if (r == 0 && section->kind == SECTION_SAMPLER && !(section->preset && section->unsuited))
            r = add_sampler(&planner, section, daemon);
    /* Their samplers come last, since a report that names none takes the first. */
    VECTOR_FOREACH(section, settings->sections)
        if (r == 0 && section->kind == SECTION_PROBE)
            r = add_probe(&planner, section, daemon);

    CLEANUP(binder_freep) Binder *binder = NULL;
    if (r == 0)
        r = binder_new(&planner, &binder);
    if (r == 0)
        r = planner_pack(&planner, binder);
    if (r == 0)
        r = binder_bind_all(binder);
    VECTOR_CLEAR(planner.claims);
    if (r == 0)
        sampler_plans_share_branches(plan, planner.machine);
    return r;
}

void plan_clear(Plan *plan) {
    VECTOR_FOREACH(group, plan->groups)
        group_plan_clear(group);
    VECTOR_CLEAR(plan->groups);
    VECTOR_FOREACH(sampler, plan->samplers)
        group_plan_clear(&sampler->base);
    VECTOR_CLEAR(plan->samplers);
    VECTOR_FOREACH(probe, plan->probes)
        group_plan_clear(&probe->base);
    VECTOR_CLEAR(plan->probes);
    plan->metrics = metric_set_unref(plan->metrics);
    faults_clear(&plan->faults);
}
