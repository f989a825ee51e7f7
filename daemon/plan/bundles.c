/* A preset's group is a bundle: events that must count together. Bundles for one target share a kernel group, and
 * their common events, as far as the counters allow. */
#include "common/text.h"
#include "plan/binder.h"
#include "plan/cgroup_layout.h"
#include "plan/demand.h"
#include "settings/presets.h"

#define DAEMON_OWNER "*"
#define REMEDY "name the preset without a ? to have it take turns, or free counters: Reserve=, kernel.nmi_watchdog"

typedef struct Request {
    const Section *section; /* that takes the blame for a fault */
    ssize_t own_group;      /* of that section, or -1 for the host */
    bool optional;
} Request;

static unsigned usable_counters(const Planner *planner) {
    unsigned general = planner->machine->counters.general;
    return general - MIN(general, planner->plan->reserve);
}

static bool has_event(const GroupPlan *group, const Event *event) {
    VECTOR_FOREACH(own, group->events)
        if (streq(own->label.name, event->label.name))
            return true;
    return false;
}

/* Adds the bundle's events that the group lacks, and gives their number. */
static size_t add_lacking(Demand *demand, const GroupPlan *group, const GroupPlan *bundle) {
    size_t count = 0;
    VECTOR_FOREACH(event, bundle->events)
        if (!group || !has_event(group, event)) {
            demand_add_event(demand, event);
            count++;
        }
    return count;
}

/* Events for different core types stay apart, since a metric has one formula in a group. */
static bool name_other_pmus(const GroupPlan *a, const GroupPlan *b) {
    EVENT_SET_FOREACH(i, group_plan_of_kind(a, PMU_CORE))
        EVENT_SET_FOREACH(j, group_plan_of_kind(b, PMU_CORE)) {
            const Event *left = &a->events.items[i], *right = &b->events.items[j];
            if (left->pmu[0] && right->pmu[0] && !streq(left->pmu, right->pmu))
                return true;
        }
    return false;
}

static bool may_join(const Planner *planner, const GroupPlan *group, const GroupPlan *bundle) {
    if (group->left_out.cause || !streq(group->owner, bundle->owner) || name_other_pmus(group, bundle))
        return false;
    /* On the host, events that need no counter keep out of groups that may take turns. */
    if (streq(bundle->owner, DAEMON_OWNER) &&
        (!group_plan_same_target(group, bundle) || !group_plan_of_kind(group, PMU_CORE) ||
         !group_plan_of_kind(bundle, PMU_CORE)))
        return false;

    Demand own = {.machine = planner->machine}, alone = own, samplers = own;
    demand_add_group(&own, group);
    demand_add_group(&alone, bundle);
    demand_add_samplers(&samplers, planner->plan);
    Demand both = own;
    size_t size = group->events.count + add_lacking(&both, group, bundle);
    unsigned needed = demand_general(&both);
    return size <= (group->target.kind == TARGET_CGROUPS ? CGROUP_EVENT_LIMIT : GROUP_EVENT_LIMIT) &&
           (needed <= MAX(demand_general(&own), demand_general(&alone)) ||
            needed + demand_general(&samplers) <= usable_counters(planner));
}

static GroupPlan *find_group(const Plan *plan, const char *name) {
    VECTOR_FOREACH(group, plan->groups)
        if (streq(group->name, name))
            return group;
    return NULL;
}

/* A group like that one, without events. */
static ssize_t open_group(Plan *plan, const GroupPlan *like) {
    GroupPlan group = *like;
    memset(&group.events, 0, sizeof(group.events));
    for (unsigned number = 2; find_group(plan, group.name); number++)
        TEXT_FORMAT(group.name, "%.36s.%u", like->name, number);
    return VECTOR_PUSH(plan->groups, group) ? (ssize_t)plan->groups.count - 1 : -ENOMEM;
}

static int add_events(Planner *planner, ssize_t index, const Event *events, size_t count, const Section *section) {
    Error error = {0};
    int r = (int)MIN(index, 0);
    for (size_t i = 0; r == 0 && i < count; i++)
        r = planner_add_event(planner, (size_t)index, events[i], &error);
    if (r == -E2BIG)
        planner->claims.count--;
    return r < 0 && error.text[0] ? faults_add(&planner->plan->faults, section->origin, section->title, error.text) : r;
}

/* What is optional shows as a group that is off, and anything else as an event that is missing. */
static int explain_absence(Planner *planner, const Request *request, const GroupPlan *bundle, const Problem *problem) {
    Event event = {.label.scale = 1, .missing = *problem};
    TEXT_COPY(event.label.name, bundle->name);
    TEXT_COPY(event.label.canonical, bundle->name);
    ssize_t index = request->own_group >= 0 ? request->own_group : open_group(planner->plan, bundle);
    if (index >= 0 && request->own_group < 0 && request->optional) {
        planner->plan->groups.items[index].left_out = *problem;
        return 0;
    }
    return add_events(planner, index, &event, 1, request->section);
}

static bool lacks_room(const Planner *planner, const Demand *before, const Demand *after, Problem *problem) {
    unsigned needed = demand_general(after), usable = usable_counters(planner);
    if (needed <= MAX(usable, demand_general(before)))
        return false;
    problem_set(problem, CAUSE_NO_ROOM, REMEDY, "with it, %u general counters would be needed, and %u are free", needed,
                usable);
    return true;
}

static int place_bundle(Planner *planner, const Request *request, GroupPlan *bundle) {
    Plan *plan = planner->plan;
    GroupPlan named = *bundle, *chosen = NULL;
    if (request->own_group >= 0) {
        __typeof__(bundle->events) events = bundle->events;
        *bundle = plan->groups.items[request->own_group];
        bundle->events = events;
    } else if (!bundle->owner[0])
        TEXT_COPY(bundle->owner, DAEMON_OWNER);
    VECTOR_FOREACH(group, plan->groups)
        chosen = !chosen && may_join(planner, group, bundle) ? group : chosen;

    Problem problem = {0};
    Demand before = demand_of_plan(plan, planner->machine), after = before;
    add_lacking(&after, chosen, bundle);
    VECTOR_FOREACH(event, bundle->events)
        if (event->kind == PMU_CORE && !(problem = event_lack(event, planner->machine)).cause)
            break;
    if (request->optional && (problem.cause || lacks_room(planner, &before, &after, &problem)))
        return explain_absence(planner, request, &named, &problem);
    return add_events(planner, chosen ? chosen - plan->groups.items : open_group(plan, bundle), bundle->events.items,
                      bundle->events.count, request->section);
}

static int place_section(Planner *planner, Request request, const Section *section) {
    int r = planner_add_group(planner, section);
    if (r < 0 || (request.own_group < 0 && planner->plan->groups.items[planner->plan->groups.count - 1].left_out.cause))
        return r;
    CLEANUP(group_plan_clear) GroupPlan bundle = planner_take_group(planner);
    request.section = request.own_group < 0 ? section : request.section;
    return bundle.left_out.cause ? 0 : place_bundle(planner, &request, &bundle);
}

static GroupPlan *find_sampler(const Plan *plan, const Section *section) {
    VECTOR_FOREACH(sampler, plan->samplers)
        if (section->kind == SECTION_SAMPLER && streq(sampler->base.name, section->name))
            return &sampler->base;
    return NULL;
}

static void place_sampler(const Planner *planner, GroupPlan *sampler, bool optional) {
    Demand before = demand_of_plan(planner->plan, planner->machine);
    sampler->uncounted = false;
    Demand after = demand_of_plan(planner->plan, planner->machine);
    if (optional && sampler->events.count > 0 && !group_plan_present(sampler))
        sampler->left_out = sampler->events.items->missing;
    else if (optional && lacks_room(planner, &before, &after, &sampler->left_out))
        group_plan_clear(sampler);
}

static int place_preset(Planner *planner, const Request *request, const Preset *preset) {
    GroupPlan absent = {.publish = true};
    TEXT_FORMAT(absent.name, "preset-%s", preset->name);
    bool is_offered = false;
    int r = 0;
    VECTOR_FOREACH(section, planner->settings->sections) {
        if (r < 0 || section->preset != preset || section->unsuited)
            continue;
        GroupPlan *sampler = request->own_group < 0 ? find_sampler(planner->plan, section) : NULL;
        is_offered |= sampler || (section->kind == SECTION_GROUP && (section->enabled || request->own_group < 0));
        if (sampler)
            place_sampler(planner, sampler, request->optional);
        else if (section->kind == SECTION_GROUP)
            r = place_section(planner, *request, section);
    }

    Problem problem;
    problem_set(&problem, CAUSE_NOT_SUPPORTED, "use a machine that has them, or take it out of Presets=",
                "preset %s has no events for this CPU and kernel", preset->name);
    return r < 0 || is_offered ? r : explain_absence(planner, request, &absent, &problem);
}

static int serve_group(Planner *planner, const Section *section, bool optional) {
    const GroupPlan *group = section->kind == SECTION_GROUP ? find_group(planner->plan, section->name) : NULL;
    if (!group || group->left_out.cause)
        return 0;
    Request request = {section, group - planner->plan->groups.items, optional};
    Picks picks = presets_picked(&section->presets);
    int r = 0;
    for (size_t i = 0; r == 0 && i < picks.count; i++)
        r = picks.items[i].optional == optional ? place_preset(planner, &request, picks.items[i].preset) : 0;
    return r;
}

static int serve_picks(Planner *planner, const Picks *picks, bool optional) {
    const Settings *settings = planner->settings;
    int r = 0;
    VECTOR_FOREACH(section, settings->sections)
        r = r < 0 || section->preset ? r : serve_group(planner, section, optional);
    for (const Pick *pick = picks->items; r == 0 && pick < picks->items + picks->count; pick++) {
        if (pick->optional == optional)
            r = place_preset(planner, &(Request){&settings->main, -1, optional}, pick->preset);
        VECTOR_FOREACH(section, settings->sections) {
            if (r == 0 && section->preset == pick->preset && pick->optional && optional)
                r = serve_group(planner, section, false);
            if (r == 0 && section->preset == pick->preset)
                r = serve_group(planner, section, optional);
        }
    }
    return r;
}

static int serve_metric(Planner *planner, Binder *binder, const Section *section) {
    CLEANUP(group_plan_clear) GroupPlan bundle = {.publish = section->target.publish, .uncounted = section->temporary};
    TEXT_FORMAT(bundle.name, "metric-%s", section->name);
    int r = binder_collect(binder, section, &bundle);
    return r < 0 || bundle.events.count == 0 ? r : place_bundle(planner, &(Request){section, -1, false}, &bundle);
}

int planner_pack(Planner *planner, Binder *binder) {
    Picks picks = presets_picked(&planner->settings->main.presets);
    VECTOR_FOREACH(section, planner->settings->sections)
        for (size_t i = 0; i < picks.count; i++)
            if (picks.items[i].optional && section->preset == picks.items[i].preset &&
                find_sampler(planner->plan, section))
                find_sampler(planner->plan, section)->uncounted = true; /* until its turn */

    int r = serve_picks(planner, &picks, false);
    VECTOR_FOREACH(section, planner->settings->sections)
        if (r == 0 && section->kind == SECTION_METRIC)
            r = serve_metric(planner, binder, section);
    return r < 0 ? r : serve_picks(planner, &picks, true);
}
