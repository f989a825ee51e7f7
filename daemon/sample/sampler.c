#include "sample/sampler.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "count/diagnose.h"
#include "kernel/descriptor.h"

#define STREAM_LIMIT 16
#define RING_BYTES_LEAST ((size_t)32 << 10)
#define RING_BYTES_MOST ((size_t)512 << 10)
#define TYPICAL_SAMPLE_BYTES 48
#define TYPICAL_CHAIN_BYTES 400
#define TYPICAL_BRANCH_BYTES 800
#define BRANCH_FACILITIES "Intel LBR, AMD LBRv2 or BRS, Arm BRBE"

/* What the events give on each kind of core. */
typedef struct Obtained {
    size_t count;
    uint32_t core_types[STREAM_LIMIT];
    const Event *events[STREAM_LIMIT];
    Stream *streams[STREAM_LIMIT];
    TapOrder order;
} Obtained;

static void obtained_clear(Obtained *obtained) {
    while (obtained->count > 0)
        stream_unref(obtained->streams[--obtained->count]);
    VECTOR_CLEAR(obtained->order.places);
}

/* Leaves in the request the best attr that opens, or else the last that was refused. */
static int negotiate(OpenRequest *request, const Event *event, const Event *leader, int *branch_refusal) {
    const struct perf_event_attr first = request->attr;
    int fd, leader_fd = -1;
    do {
        fd = tap_open_event(request, leader, &leader_fd);
        *branch_refusal = request->attr.branch_sample_type ? MIN(fd, 0) : *branch_refusal;
    } while (fd < 0 && fd != -ESRCH && sampler_step_down(&request->attr, &first, event, fd));
    if (fd >= 0 && first.type == PERF_TYPE_TRACEPOINT)
        descriptor_close_later(fd);
    else if (fd >= 0)
        descriptor_close(fd);
    if (leader_fd >= 0)
        descriptor_close(leader_fd);
    return MIN(fd, 0);
}

static int take_track(Sampler *sampler, const Event *event, const struct perf_event_attr *attr) {
    char name[EVENT_TEXT_MAX];
    TEXT_FORMAT(name, "%s%s", event->label.name, attr->exclude_kernel && !event->user_only ? ":u" : "");
    if (!sampler->track || !streq(sampler->track->event, name)) {
        track_unref(sampler->track);
        sampler->track = track_new(sampler->plan.base.name, name, attr);
        sampler->charged = (Tally){0};
    }
    return sampler->track ? 0 : -ENOMEM;
}

static void explain_refusal(Problem *problem, int code, const OpenRequest *request, const Event *event,
                            const Machine *machine) {
    if (code == -EOPNOTSUPP && (event->kind != PMU_CORE || machine->core_pmu_count > 0))
        problem_set(problem, CAUSE_NOT_SUPPORTED, "sample cpu-clock, or count the event in a [Group]",
                    "this PMU cannot sample the event%s", request->attr.precise_ip ? " precisely" : "");
    else
        diagnose_open(problem, code, request, event, machine);
}

static void explain_lack_of_branches(Problem *problem, int code, uint64_t filter, const Event *event,
                                     const Machine *machine) {
    if (machine->core_pmu_count == 0)
        problem_set(problem, CAUSE_NO_PMU, "use a machine that has them, or set Branches=no",
                    "there are no branch records (" BRANCH_FACILITIES ") without a hardware PMU");
    else if (event->kind != PMU_CORE)
        problem_set(problem, CAUSE_NOT_SUPPORTED, "sample a hardware event",
                    "%s has no branch records (" BRANCH_FACILITIES ")", event->label.name);
    else if (code == -EBUSY)
        problem_set(problem, CAUSE_BUSY, "stop that tool, and pause and resume",
                    "another tool holds the branch records, as Intel PT does");
    else if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
        problem_set(problem, CAUSE_NOT_SUPPORTED, "use Branches=any, and frame pointers",
                    "call stacks from branch records need Intel LBR of Haswell or later");
    else
        problem_set(problem, CAUSE_NOT_SUPPORTED,
                    "on AMD Zen 3, use Branches=any without Event=; in a VM, have the host pass them through",
                    "this CPU or kernel gives no branch records (" BRANCH_FACILITIES ") for this event and filter");
}

static const Event *leader_of(const SamplerPlan *plan, const Event *event) {
    return plan->leaders << 1 & BIT(event - plan->base.events.items) ? event - 1 : NULL;
}

/* Gives the stream for that kind of core, or NULL with a problem. */
static int stream_for(Sampler *sampler, const Event *event, const Placement *placement, pid_t tid,
                      const Conditions *conditions, Obtained *obtained, Stream **ret) {
    for (size_t i = 0; i < obtained->count; i++)
        if ((obtained->events[i] == event && obtained->core_types[i] == placement->core_type) ||
            i == STREAM_LIMIT - 1) {
            *ret = obtained->streams[i];
            return 0;
        }

    OpenRequest request = {
        sampler_attr(&sampler->plan, event, placement, (Pace){conditions->max_frequency, sampler->budget.slowdown}),
        tid, placement->cpu, true};
    request.attr.read_format = conditions->can_read_losses ? FORMAT_LOST : 0;
    if (conditions->lacks_sideband)
        sideband_ask(&request.attr, sampler->plan.memory);
    int branch_refusal = 0, r = negotiate(&request, event, leader_of(&sampler->plan, event), &branch_refusal);
    if (sampler->plan.branches && !request.attr.branch_sample_type)
        explain_lack_of_branches(&sampler->lacks_branches, branch_refusal, sampler->plan.branches, event,
                                 conditions->machine);
    *ret = NULL;
    if (r < 0 && r != -ESRCH) {
        explain_refusal(&sampler->problem, r, &request, event, conditions->machine);
        return 0;
    }
    if (take_track(sampler, event, &request.attr) < 0 || !(*ret = stream_new(&request.attr, sampler->track)))
        return -ENOMEM;
    obtained->events[obtained->count] = event;
    obtained->core_types[obtained->count] = placement->core_type;
    obtained->streams[obtained->count++] = *ret;
    return 0;
}

/* For half a second of samples. */
static size_t choose_ring_bytes(const struct perf_event_attr *attr, size_t most) {
    uint64_t wanted = attr_rate(attr) *
                      (TYPICAL_SAMPLE_BYTES + (attr->sample_type & PERF_SAMPLE_CALLCHAIN ? TYPICAL_CHAIN_BYTES : 0) +
                       (attr->branch_sample_type ? TYPICAL_BRANCH_BYTES : 0)) /
                      2;
    size_t size = RING_BYTES_LEAST;
    while (size < wanted && size * 2 <= MIN(most, RING_BYTES_MOST))
        size *= 2;
    return size;
}

static void note_limits(Sampler *sampler, const Event *event, const Conditions *conditions) {
    const SamplerPlan *plan = &sampler->plan;
    const Placement *placement = &(Placement){0};
    uint64_t unbound = sampler_attr(plan, event, placement, (Pace){INT64_MAX, 1}).sample_period;
    uint64_t clamped = sampler_attr(plan, event, placement, (Pace){conditions->max_frequency, 1}).sample_period;
    bool too_fast = attr_is_clock(&event->attr) && plan->frequency > NS_PER_SECOND / (int64_t)clamped;
    sampler->limited_by = sampler->tap.rings.items->stream->attr.sample_period != clamped ? "budget"
                          : unbound != clamped || too_fast                                ? "kernel"
                                                                                          : NULL;
}

static int place_event(Sampler *sampler, const Event *event, pid_t tid, const Conditions *conditions,
                       Obtained *obtained) {
    CLEANUP(placements_clear) Placements placements = {0};
    sampler->problem = event_lack(event, conditions->machine);
    int r = sampler->problem.cause ? 0 : sampler_placements(&placements, &sampler->plan, event, conditions->machine);
    VECTOR_FOREACH(placement, placements) {
        Stream *stream = NULL;
        if (r == 0 && !sampler->problem.cause)
            r = stream_for(sampler, event, placement, tid, conditions, obtained, &stream);
        if (stream &&
            !VECTOR_PUSH(obtained->order.places, (TapPlace){placement->cpu, stream, leader_of(&sampler->plan, event)}))
            r = -ENOMEM;
    }
    return r;
}

static int open_events(Sampler *sampler, EventSet events, pid_t tid, const Conditions *conditions) {
    CLEANUP(obtained_clear) Obtained obtained = {0};
    TapOrder *order = &obtained.order;
    *order = (TapOrder){.target = &sampler->plan.base.target,
                        .identity = &sampler->identity,
                        .descriptors_used = conditions->descriptors_used,
                        .machine = conditions->machine};

    int r = 0;
    sampler->problem = (Problem){0};
    EVENT_SET_FOREACH(i, events)
        if (r == 0 && !sampler->problem.cause)
            r = place_event(sampler, &sampler->plan.base.events.items[i], tid, conditions, &obtained);
    if (r < 0 || sampler->problem.cause)
        return r;
    if (order->places.count == 0) {
        problem_set(&sampler->problem, CAUSE_NO_TARGET, "change CPUs=, or bring one online",
                    "none of its CPUs is online");
        return 0;
    }

    order->event = obtained.events[0];
    order->ring_bytes = choose_ring_bytes(&obtained.streams[0]->attr, conditions->ring_bytes_max);
    r = tap_open(&sampler->tap, order, &sampler->problem);
    if (sampler->tap.rings.count > 0)
        note_limits(sampler, order->event, conditions);
    return r;
}

static int open_best_event(Sampler *sampler, const Conditions *conditions) {
    const GroupPlan *base = &sampler->plan.base;
    ThreadList threads = {0};
    int r = target_is_task(&base->target)
                ? attach_check_or_explain(&base->target, &sampler->identity, &threads, &sampler->problem)
                : 0;
    pid_t tid = threads.count > 0 ? threads.items[threads.count - 1] : -1;
    VECTOR_CLEAR(threads);
    if (r < 0 || conditions->paused)
        return r == -ENOMEM ? r : 0;

    if (sampler->plan.memory)
        return open_events(sampler, (BIT(base->events.count) - 1) & ~sampler->plan.leaders, tid, conditions);
    r = open_events(sampler, BIT(0), tid, conditions);
    Problem first = sampler->problem;
    if (r < 0 || base->events.count == 1 ||
        (first.cause != CAUSE_NO_PMU && first.cause != CAUSE_NOT_SUPPORTED && first.cause != CAUSE_UNSOUND_PMU))
        return r;
    r = open_events(sampler, BIT(1), tid, conditions);
    if (!sampler->problem.cause)
        problem_set(&sampler->problem, first.cause, first.remedy, "it samples %s in place of %s: %s",
                    sampler->track->event, base->events.items[0].label.name, first.reason);
    return r;
}

int sampler_new(const SamplerPlan *plan, const Sampler *older, const Conditions *conditions, Sampler **ret) {
    Sampler *sampler = malloc(sizeof(*sampler));
    if (!sampler)
        return -ENOMEM;
    *sampler = (Sampler){.plan = *plan,
                         .cpus = sampler_cpus(plan, conditions->machine),
                         .paused = conditions->paused,
                         .budget.slowdown = 1};
    if (older) {
        const Target *target = &older->plan.base.target;
        sampler->track = track_ref(older->track);
        sampler->charged = older->charged;
        if (target->kind == plan->base.target.kind && target->task == plan->base.target.task)
            sampler->identity = older->identity;
        if (sampler_plan_equal(&older->plan, plan) && older->plan.budget_ppm == plan->budget_ppm)
            sampler->budget = older->budget;
    }
    sampler->opened_slowdown = sampler->budget.slowdown;
    sampler->problem = plan->base.left_out;
    if (plan->branches_holder[0])
        problem_set(&sampler->lacks_branches, CAUSE_BUSY, "give both the same Branches=, or other CPUs",
                    "a CPU has one filter for branch records, and sampler %s has another", plan->branches_holder);

    int r = group_plan_copy(&sampler->plan.base, &plan->base);
    if (r == 0 && !sampler->problem.cause)
        r = open_best_event(sampler, conditions);
    sampler->target_gone = sampler->problem.cause == CAUSE_NO_TARGET && sampler->identity.known;
    *ret = r < 0 ? sampler_free(sampler) : sampler;
    return r;
}

Sampler *sampler_free(Sampler *sampler) {
    if (sampler) {
        tap_close(&sampler->tap);
        track_unref(sampler->track);
        group_plan_clear(&sampler->plan.base);
        free(sampler);
    }
    return NULL;
}

SamplerStatus sampler_describe(const Sampler *sampler) {
    const GroupPlan *base = &sampler->plan.base;
    SamplerStatus status = {
        .track = track_ref(sampler->track),
        .state = state_of_section(base, sampler->target_gone, sampler->tap.rings.count > 0, &sampler->problem),
        .problem = sampler->problem,
        .lacks_branches = sampler->lacks_branches,
        .target = base->target,
        .published = base->publish,
        .limited_by = sampler->limited_by,
        .top_functions = (size_t)sampler->plan.top_functions,
    };
    TEXT_COPY(status.name, base->name);
    status.target.cpus = sampler->cpus;
    VECTOR_FOREACH(ring, sampler->tap.rings) {
        if (status.ring_bytes == 0 || ring->stream->attr.precise_ip < status.attr.precise_ip)
            status.attr = ring->stream->attr;
        status.ring_bytes = ring->size;
    }
    return status;
}

void sampler_log_changes(const SamplerStatus *before, const SamplerStatus *status) {
    const Problem *problem = &status->problem;
    char field[SECTION_NAME_MAX + 24];
    const char *const fields[] = {field, NULL};
    TEXT_FORMAT(field, "PERFSTATD_SAMPLER=%s", status->name);
    if (status->state == STATE_PAUSED || status->state == STATE_DISABLED ||
        (before && before->state == STATE_PAUSED && status->state == STATE_COUNTING))
        return;

    if (status->limited_by && (!before || before->limited_by != status->limited_by))
        log_with(LOG_WARNING, fields, "Sampler %s: the rate is lowered for the %s's limit.", status->name,
                 status->limited_by);
    if (before && before->state == status->state && before->problem.cause == problem->cause)
        return;
    if (status->state == STATE_COUNTING && status->lacks_branches.cause)
        log_with(LOG_INFO, fields, "Sampler %s: %s.", status->name, status->lacks_branches.reason);
    if (status->state == STATE_EXITED && problem->cause)
        log_with(LOG_INFO, fields, "Sampler %s: %s; its samples stay.", status->name, problem->reason);
    else if (problem->cause)
        log_with(LOG_WARNING, fields, "Sampler %s: %s. Remedy: %s.", status->name, problem->reason, problem->remedy);
    else if (status->state == STATE_COUNTING)
        log_with(LOG_INFO, fields, "Sampler %s: sampling %s.", status->name, status->track->event);
}
