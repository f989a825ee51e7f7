#include "plan/sampler_plan.h"

#include "common/clock.h"
#include "common/text.h"
#include "plan/memory_plan.h"

#define DEFAULT_FREQUENCY 19
#define BEST_PRECISION 3
#define EXACT_PRECISION 2 /* more is for one counter alone, which load latency may not use */
#define IBS_PERIOD_STEP 16
#define BRS_EVENT "cpu/branch-brs/"
#define TAKEN_BRANCHES_A_SECOND 400000000 /* about, on a busy CPU */
#define BRANCH_MODES (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)
#define CLOCK_PERIOD_LEAST_NS 10000 /* the kernel's timer goes no lower */

static int add_event(SamplerPlan *plan, const char *text, const Machine *machine, Error *error) {
    Event event;
    int r = event_parse(machine, text, &event, error);
    if (r < 0)
        return r;
    if (!event.missing.cause && event.kind == PMU_UNCORE)
        problem_set(&event.missing, CAUSE_NOT_SUPPORTED, "count it in a [Group]",
                    "PMU %s is shared by several CPUs, and cannot sample", event.pmu);
    return VECTOR_PUSH(plan->base.events, event) ? 0 : -ENOMEM;
}

/* AMD's Zen 3 records branches with one event alone, at a fixed period, and with no filter or types. */
static bool is_brs(const Event *event) {
    return text_after(event->label.canonical, BRS_EVENT);
}

int sampler_plan_fill(SamplerPlan *plan, const SamplerValues *values, const DaemonValues *daemon,
                      const Machine *machine, Error *error) {
    plan->period = values->period;
    plan->frequency = values->frequency;
    plan->memory = values->memory;
    /* A call chain, like a frequency, costs PEBS an interrupt for each sample. */
    plan->callchain = plan->memory ? values->callchain == CHOICE_YES : values->callchain != CHOICE_NO;
    plan->budget_ppm = values->budget_ppm ? values->budget_ppm : daemon->budget_ppm;
    plan->top_functions = values->top_functions;
    plan->branches = values->branches;

    if (plan->memory && values->event.count == 0)
        return memory_plan_fill(plan, values->min_latency, machine, error);
    if (!plan->frequency && !plan->period)
        plan->frequency = DEFAULT_FREQUENCY;

    const char *fitting = plan->branches & PERF_SAMPLE_BRANCH_ANY && machine_has_alias(machine, "cpu", "branch-brs")
                              ? BRS_EVENT
                              : "cycles";
    int r = add_event(plan, values->event.count > 0 ? values->event.items->text : fitting, machine, error);
    const Event *wanted = plan->base.events.items;
    if (r == 0 && is_brs(wanted) && !plan->period) {
        plan->period = MAX(TAKEN_BRANCHES_A_SECOND / plan->frequency, 1000) | 1;
        plan->frequency = 0;
    }
    if (r == 0 && plan->memory && wanted->kind == PMU_SOFTWARE && !wanted->missing.cause &&
        !attr_is_page_fault(&wanted->attr))
        return FAIL(error, -EINVAL, "%s has no data addresses for Memory=; leave Event= out, or use page-faults",
                    wanted->label.name);
    if (r < 0 || plan->memory || (wanted->missing.cause && wanted->missing.cause != CAUSE_UNSOUND_PMU) ||
        wanted->attr.type != PERF_TYPE_HARDWARE || wanted->attr.config != PERF_COUNT_HW_CPU_CYCLES)
        return r;
    return add_event(plan,
                     wanted->user_only     ? "cpu-clock:u"
                     : wanted->kernel_only ? "cpu-clock:k"
                                           : "cpu-clock",
                     machine, error);
}

CpuMask sampler_cpus(const SamplerPlan *plan, const Machine *machine) {
    return target_is_task(&plan->base.target) ? machine->topology.online
                                              : target_cpus(&plan->base.target, &machine->topology);
}

static bool asks_for_branches(const SamplerPlan *plan) {
    return plan->branches && !plan->base.left_out.cause && plan->base.events.items->kind == PMU_CORE &&
           !plan->base.events.items->missing.cause;
}

static uint64_t filter_of(const SamplerPlan *plan) {
    const Event *event = plan->base.events.items;
    return plan->branches & BRANCH_MODES ? plan->branches
                                         : plan->branches | (event->kernel_only ? 0 : PERF_SAMPLE_BRANCH_USER) |
                                               (event->user_only ? 0 : PERF_SAMPLE_BRANCH_KERNEL);
}

void sampler_plans_share_branches(Plan *plan, const Machine *machine) {
    for (size_t later = plan->samplers.count; later-- > 0;)
        for (SamplerPlan *holder = &plan->samplers.items[later], *other = plan->samplers.items; other < holder;
             other++) {
            if (!asks_for_branches(holder) || !asks_for_branches(other) || filter_of(holder) == filter_of(other))
                continue;
            CpuMask both = sampler_cpus(holder, machine), cpus = sampler_cpus(other, machine);
            cpu_mask_intersect(&both, &cpus);
            if (cpu_mask_count(&both) > 0) {
                other->branches = 0;
                TEXT_COPY(other->branches_holder, holder->base.name);
            }
        }
}

bool sampler_plan_equal(const SamplerPlan *a, const SamplerPlan *b) {
    return group_plan_equal(&a->base, &b->base) && a->frequency == b->frequency && a->period == b->period &&
           a->callchain == b->callchain && a->branches == b->branches &&
           streq(a->branches_holder, b->branches_holder) && a->memory == b->memory;
}

int sampler_placements(Placements *placements, const SamplerPlan *plan, const Event *event, const Machine *machine) {
    GroupPlan alone = {.target.cpus =
                           target_is_task(&plan->base.target) ? machine->topology.online : plan->base.target.cpus};
    alone.events.items = (Event *)event;
    alone.events.count = 1;
    return placements_make(placements, &alone, machine);
}

static void set_rate(struct perf_event_attr *attr, const SamplerPlan *plan, const Event *event, Pace pace) {
    /* The kernel turns a clock's frequency into a period anyway, and a period can go below 1 Hz. */
    if (attr_is_clock(attr)) {
        int64_t period_ns = plan->period ? plan->period : NS_PER_SECOND / plan->frequency;
        period_ns = MAX(period_ns, MAX(NS_PER_SECOND / MAX(pace.max_frequency, 1), CLOCK_PERIOD_LEAST_NS));
        attr->sample_period = (uint64_t)MIN((double)period_ns * pace.slowdown, (double)MAX(period_ns, NS_PER_SECOND));
    } else if (plan->period) {
        /* With the period as a field, a software event would give a sample for every hit. */
        attr->sample_period = (uint64_t)MIN((double)memory_plan_period(plan, event) * pace.slowdown + 0.5, 1e18);
        if (streq(event->pmu, IBS_PMU))
            attr->sample_period = (attr->sample_period + IBS_PERIOD_STEP - 1) / IBS_PERIOD_STEP * IBS_PERIOD_STEP;
    } else {
        attr->freq = 1;
        attr->sample_freq = (uint64_t)MAX((double)MIN(plan->frequency, pace.max_frequency) / pace.slowdown, 1);
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    }
}

static void ask_for_branches(struct perf_event_attr *attr, uint64_t filter, const Event *event) {
    if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
        filter |= PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
    else if (!is_brs(event))
        filter |= PERF_SAMPLE_BRANCH_TYPE_SAVE;
    if (!(filter & BRANCH_MODES))
        filter |=
            (attr->exclude_user ? 0 : PERF_SAMPLE_BRANCH_USER) | (attr->exclude_kernel ? 0 : PERF_SAMPLE_BRANCH_KERNEL);
    attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = filter;
}

struct perf_event_attr sampler_attr(const SamplerPlan *plan, const Event *event, const Placement *placement,
                                    Pace pace) {
    struct perf_event_attr attr = event->attr;
    attr.size = sizeof(attr);
    attr.disabled = attr.sample_id_all = 1;
    attr.inherit = attr.inherit_thread = plan->base.target.kind == TARGET_PROCESS;
    attr.exclude_kernel = attr.exclude_callchain_kernel = event->user_only;
    attr.exclude_user = event->kernel_only;
    if (plan->leaders & BIT(event - plan->base.events.items)) {
        attr.precise_ip = 0;
        return attr;
    }
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       (plan->callchain ? PERF_SAMPLE_CALLCHAIN : 0);
    attr.precise_ip = event->kind != PMU_CORE || is_brs(event) ? 0 : attr.precise_ip ? attr.precise_ip : BEST_PRECISION;
    if (plan->memory) {
        attr.sample_type |=
            PERF_SAMPLE_ADDR | (event->kind == PMU_SOFTWARE ? 0 : PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
        attr.precise_ip = event->kind == PMU_CORE ? EXACT_PRECISION : 0;
    }
    if (plan->branches && event->kind == PMU_CORE)
        ask_for_branches(&attr, plan->branches, event);
    placement_aim(placement, event, &attr);
    set_rate(&attr, plan, event, pace);
    return attr;
}

uint64_t attr_rate(const struct perf_event_attr *attr) {
    return attr->freq            ? attr->sample_freq
           : attr_is_clock(attr) ? (NS_PER_SECOND + attr->sample_period / 2) / attr->sample_period
                                 : UINT32_MAX;
}

void sideband_ask(struct perf_event_attr *attr, bool with_data) {
    attr->mmap_data = with_data;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->ksymbol = !attr->exclude_kernel;
}

struct perf_event_attr sideband_attr(bool with_data) {
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .disabled = 1,
    };
    sideband_ask(&attr, with_data);
    return attr;
}

bool sampler_step_down(struct perf_event_attr *attr, const struct perf_event_attr *first, const Event *event,
                       int code) {
    /* A user may sample their own tasks in user mode. */
    if (code == -EACCES && !attr->exclude_kernel && !attr->exclude_user) {
        attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = 1;
        attr->ksymbol = 0;
        attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_KERNEL;
        attr->precise_ip = first->precise_ip;
        return true;
    }
    /* Precision that was asked for is not given up altogether. */
    if (attr->precise_ip > (event->attr.precise_ip > 0)) {
        attr->precise_ip--;
        return true;
    }
    /* Branches are worth more than precision, with which AMD has none. So each step tries all precisions again. */
    attr->precise_ip = first->precise_ip;
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE)
        attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_TYPE_SAVE;
    else if (attr->branch_sample_type) {
        attr->branch_sample_type = 0;
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    } else {
        attr->precise_ip = event->attr.precise_ip > 0;
        return false;
    }
    return true;
}
