#include "sample/sampling.h"

#include "kernel/descriptor.h"

/* A build fills these rings fast, and each time that one is half full, all are read. */
#define SIDEBAND_RING_BYTES_MOST ((size_t)256 << 10)
#define SIDEBAND_RING_BYTES_LEAST ((size_t)64 << 10)
#define FEW_CPUS 16

static Sampler *find_sampler(const SamplerList *list, const char *name) {
    VECTOR_FOREACH(sampler, *list)
        if (streq((*sampler)->plan.base.name, name))
            return *sampler;
    return NULL;
}

static bool stays(const Sampler *sampler, const SamplerList *others) {
    return find_sampler(others, sampler->plan.base.name) == sampler;
}

static bool is_open(const Sampler *sampler) {
    return sampler->tap.rings.count > 0;
}

static bool wants_retry(const Sampler *sampler) {
    return !is_open(sampler) && cause_is_transient(sampler->problem.cause);
}

static bool is_current(const Sampler *sampler, const SamplerPlan *plan, const Machine *machine, unsigned flags) {
    CpuMask cpus = sampler_cpus(plan, machine);
    if (!sampler || !sampler_plan_equal(&sampler->plan, plan) || sampler->plan.budget_ppm != plan->budget_ppm)
        return false;
    if (sampler->target_gone)
        return !is_open(sampler);
    return sampler->paused == ((flags & TEND_PAUSED) != 0) && memcmp(&cpus, &sampler->cpus, sizeof(cpus)) == 0 &&
           sampler->opened_slowdown == sampler->budget.slowdown && !(flags & TEND_RETRY && wants_retry(sampler)) &&
           !(flags & (TEND_REOPEN | TEND_HOTPLUG));
}

static bool kernel_counts_losses(void) {
    OpenRequest request = {.attr = sideband_attr(false), .cpu = -1, .first = true};
    request.attr.exclude_kernel = 1;
    request.attr.ksymbol = 0;
    request.attr.read_format = FORMAT_LOST;
    int fd;
    kernel_open_events(&request, 1, &fd);
    if (fd >= 0)
        descriptor_close(fd);
    return fd >= 0;
}

static void learn_conditions(Conditions *conditions, size_t sampler_count) {
    Privileges privileges = kernel_privileges();
    size_t cpus = cpu_mask_count(&conditions->machine->topology.online);
    conditions->max_frequency = MAX(privileges.max_sample_rate, 1);
    conditions->ring_bytes_max =
        descriptor_lockable_bytes(cpus, (size_t)privileges.lockable_bytes) / cpus / (sampler_count + 1) / 2;
    conditions->can_read_losses = kernel_counts_losses();
}

/* A process maps files on any CPU that it runs on, also on one that is not sampled. */
static CpuMask sideband_cpus(const Plan *plan, const Machine *machine, unsigned flags) {
    CpuMask cpus = {0}, ordinary = target_cpus(&(Target){0}, &machine->topology);
    VECTOR_FOREACH(sampler, plan->samplers) {
        CpuMask own = sampler_cpus(sampler, machine);
        for (size_t i = 0; i < ELEMENTS(cpus.words) && !sampler->base.left_out.cause && !(flags & TEND_PAUSED); i++)
            cpus.words[i] |= own.words[i] | ordinary.words[i];
    }
    return cpus;
}

/* Mappings of data are many more than those of code. */
static bool needs_data_maps(const Plan *plan) {
    VECTOR_FOREACH(sampler, plan->samplers)
        if (sampler->memory && !sampler->base.left_out.cause && !sampler->base.events.items->missing.cause)
            return true;
    return false;
}

static int open_sideband(Sideband *sideband, const Conditions *conditions) {
    struct perf_event_attr attr = sideband_attr(sideband->with_data);
    Stream *stream = stream_new(&attr, NULL);
    TapOrder order = {.target = &(Target){0},
                      .ring_bytes = cpu_mask_count(&sideband->cpus) <= FEW_CPUS ? SIDEBAND_RING_BYTES_MOST
                                                                                : SIDEBAND_RING_BYTES_LEAST,
                      .descriptors_used = conditions->descriptors_used,
                      .machine = conditions->machine};
    int r = stream ? 0 : -ENOMEM;
    CPU_MASK_FOREACH(cpu, &sideband->cpus)
        if (r == 0 && !VECTOR_PUSH(order.places, (TapPlace){.cpu = cpu, .stream = stream}))
            r = -ENOMEM;
    if (r == 0 && order.places.count > 0)
        r = tap_open(&sideband->tap, &order, &(Problem){0});
    VECTOR_CLEAR(order.places);
    stream_unref(stream);
    return r;
}

static Sideband *coming_sideband(Sampling *sampling) {
    return sampling->replaces_sideband ? &sampling->next_sideband : &sampling->sideband;
}

static int list_rings(RingList *rings, Tap *tap) {
    VECTOR_FOREACH(ring, tap->rings)
        if (!VECTOR_PUSH(*rings, ring))
            return -ENOMEM;
    return 0;
}

static int prepare_samplers(Sampling *sampling, const Plan *plan, Conditions *conditions, unsigned flags) {
    VECTOR_FOREACH(wanted, plan->samplers) {
        Sampler *sampler = find_sampler(&sampling->samplers, wanted->base.name);
        if (!is_current(sampler, wanted, conditions->machine, flags)) {
            if (conditions->max_frequency == 0)
                learn_conditions(conditions, plan->samplers.count);
            int r = sampler_new(wanted, sampler, conditions, &sampler);
            if (r < 0)
                return r;
            conditions->descriptors_used += tap_descriptors(&sampler->tap);
        }
        sampling->next.items[sampling->next.count++] = sampler;
        if (list_rings(&sampling->next_rings, &sampler->tap) < 0)
            return -ENOMEM;
    }
    return 0;
}

int sampling_prepare(Sampling *sampling, const Plan *plan, const Machine *machine, unsigned flags) {
    Conditions conditions = {.machine = machine,
                             .paused = flags & TEND_PAUSED,
                             .descriptors_used = tap_descriptors(&sampling->sideband.tap)};
    VECTOR_FOREACH(sampler, sampling->samplers)
        conditions.descriptors_used += tap_descriptors(&(*sampler)->tap);
    if (!VECTOR_RESERVE(sampling->next, plan->samplers.count))
        return -ENOMEM;
    sampling->next_plan = plan;

    Sideband *next = &sampling->next_sideband;
    next->cpus = sideband_cpus(plan, machine, flags);
    next->with_data = needs_data_maps(plan);
    sampling->replaces_sideband = next->with_data != sampling->sideband.with_data ||
                                  flags & (TEND_REOPEN | TEND_HOTPLUG) || sampling->sideband.tap.rings.count == 0 ||
                                  memcmp(&next->cpus, &sampling->sideband.cpus, sizeof(CpuMask)) != 0;
    int r = sampling->replaces_sideband ? open_sideband(next, &conditions) : 0;
    conditions.lacks_sideband = coming_sideband(sampling)->tap.rings.count == 0;
    conditions.descriptors_used += tap_descriptors(&next->tap);
    if (r == 0)
        r = prepare_samplers(sampling, plan, &conditions, flags);

    if (sampling->next_rings.count == 0) {
        tap_close(&next->tap);
        sampling->replaces_sideband = true;
    }
    return r < 0 ? r : list_rings(&sampling->next_rings, &coming_sideband(sampling)->tap);
}

void sampling_abandon(Sampling *sampling) {
    VECTOR_FOREACH(sampler, sampling->next)
        if (!stays(*sampler, &sampling->samplers))
            sampler_free(*sampler);
    VECTOR_CLEAR(sampling->next);
    VECTOR_CLEAR(sampling->next_rings);
    tap_close(&sampling->next_sideband.tap);
}

static void start(Sampler *sampler) {
    /* A process's events have run since they were attached, beside those that they replace. */
    VECTOR_FOREACH(ring, sampler->tap.rings)
        ring_skip(ring);
    tap_switch(&sampler->tap, true);
    if (is_open(sampler))
        track_note_attr(sampler->track, &sampler->tap.rings.items->stream->attr);
}

void sampling_commit(Sampling *sampling, RingsHandler hand_over, void *userdata) {
    if (sampling->replaces_sideband)
        tap_switch(&sampling->next_sideband.tap, true);
    VECTOR_FOREACH(sampler, sampling->samplers)
        if (!stays(*sampler, &sampling->next))
            tap_switch(&(*sampler)->tap, false);
    for (size_t i = 0; i < sampling->next.count; i++) {
        Sampler *sampler = sampling->next.items[i];
        sampler->plan.top_functions = sampling->next_plan->samplers.items[i].top_functions;
        if (sampler->track) {
            sampler->track->rank = (unsigned)i;
            sampler->track->published = sampler->plan.base.publish;
        }
        if (!stays(sampler, &sampling->samplers))
            start(sampler);
    }

    hand_over(userdata, &sampling->next_rings,
              sampling->replaces_sideband && sampling->next_sideband.tap.rings.count > 0);
    SWAP(sampling->samplers, sampling->next);
    if (sampling->replaces_sideband)
        SWAP(sampling->sideband, sampling->next_sideband);
    sampling_abandon(sampling);
}

void sampling_clear(Sampling *sampling) {
    sampling_abandon(sampling);
    SWAP(sampling->samplers, sampling->next);
    SWAP(sampling->sideband, sampling->next_sideband);
    sampling_abandon(sampling);
}

int sampling_describe(const Sampling *sampling, bool fresh, SamplerStatusList *statuses) {
    const SamplerList *list = fresh ? &sampling->next : &sampling->samplers;
    if (!VECTOR_RESERVE(*statuses, list->count))
        return -ENOMEM;
    VECTOR_FOREACH(sampler, *list)
        if (!fresh || !stays(*sampler, &sampling->samplers))
            statuses->items[statuses->count++] = sampler_describe(*sampler);
    return 0;
}

static bool any_sampler(const Sampling *sampling, bool (*holds)(const Sampler *sampler)) {
    VECTOR_FOREACH(sampler, sampling->samplers)
        if (holds(*sampler))
            return true;
    return false;
}

static bool follows_task(const Sampler *sampler) {
    return sampler->identity.known && !sampler->target_gone;
}

bool sampling_is_running(const Sampling *sampling) {
    return any_sampler(sampling, is_open);
}

bool sampling_wants_retry(const Sampling *sampling) {
    return any_sampler(sampling, wants_retry);
}

bool sampling_has_task_target(const Sampling *sampling) {
    return any_sampler(sampling, follows_task);
}

bool sampling_check_tasks(Sampling *sampling) {
    bool any = false;
    VECTOR_FOREACH(item, sampling->samplers) {
        Sampler *sampler = *item;
        if (follows_task(sampler) &&
            attach_check(&sampler->plan.base.target, &sampler->identity, NULL, &sampler->problem) == -ESRCH)
            any = sampler->target_gone = true;
    }
    return any;
}

bool sampling_charge(Sampling *sampling, double cost_a_sample_ns, int64_t elapsed_ns, unsigned cpu_count) {
    bool any = false;
    VECTOR_FOREACH(item, sampling->samplers) {
        Sampler *sampler = *item;
        if (!is_open(sampler))
            continue;
        Tally now = track_lifetime(sampler->track), before = sampler->charged;
        double cost_ns = (double)(now.samples - before.samples) * (cost_a_sample_ns + SAMPLE_KERNEL_COST_NS) +
                         (double)(now.lost - before.lost) * SAMPLE_KERNEL_COST_NS;
        sampler->charged = now;
        any |= budget_charge(&sampler->budget, cost_ns, elapsed_ns, (double)sampler->plan.budget_ppm / 1e6 * cpu_count);
    }
    return any;
}
