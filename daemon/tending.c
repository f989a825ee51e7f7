#include "tending.h"

#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/shortage.h"
#include "common/text.h"
#include "count/describe.h"
#include "hotplug.h"
#include "store/replay.h"
#include "transaction.h"
#include "usage.h"

#define RETRY_PERIOD_US UINT64_C(10000000)
#define EXIT_CHECK_PERIOD_US UINT64_C(500000)
#define BUDGET_PERIOD_US UINT64_C(1000000)
#define TIMER_SLACK_US 50000
#define SAMPLE_BYTES_BASE ((size_t)10 << 20)
#define SAMPLE_BYTES_A_CPU ((size_t)128 << 10)

/* What other threads ask of the main one. */
enum {
    WAKE_WATCHERS = 1,
    WAKE_HEALTH = 2,
    WAKE_RESUMED = 4,
};

static void wake(Manager *manager, unsigned reasons) {
    if (reasons && atomic_fetch_or(&manager->wake_reasons, reasons) == 0)
        eventfd_write(manager->wake_fd, 1);
}

static void on_tick(void *userdata, uint64_t missed_beats) {
    Manager *manager = userdata;
    Moment now = moment_now();
    unsigned reasons = counting_read(manager->counting, READER_TIMER) ? WAKE_HEALTH : 0;
    if (store_end_interval(manager->backend.store, now, missed_beats) & GAP_SUSPEND)
        reasons |= WAKE_RESUMED;
    wake(manager, reasons | (store_has_watchers(manager->backend.store) ? WAKE_WATCHERS : 0));
}

int tending_start_intervals(Manager *manager) {
    Moment start = moment_now();
    store_start(manager->backend.store, start);
    return ticker_new(start.uptime_ns, manager_values(manager)->interval_ns, on_tick, manager, &manager->ticker);
}

void tending_cut_interval(Manager *manager) {
    store_note_gap(manager->backend.store, GAP_RECONFIGURED);
    ticker_restart(manager->ticker, manager_values(manager)->interval_ns);
}

static void read_for_request(void *userdata) {
    Manager *manager = userdata;
    wake(manager, counting_read(manager->counting, READER_REQUEST) ? WAKE_HEALTH : 0);
}

static void catch_up(void *userdata) {
    collector_catch_up(((Manager *)userdata)->collector);
}

static void announce(void *userdata) {
    wake(userdata, WAKE_WATCHERS);
}

static Usage measure_usage(void *userdata) {
    (void)userdata;
    return usage_measure();
}

static int walk_events(bool with_vendors, CatalogVisitor visit, void *visitor_data, int *tracepoints_error) {
    CLEANUP(machine_freep) Machine *machine = NULL;
    int r = machine_read(NULL, &machine);
    return r < 0 ? r : catalog_walk(machine, with_vendors, visit, visitor_data, tracepoints_error);
}

static int fill_roster(const Manager *manager, Roster *roster) {
    const DaemonValues *values = manager_values(manager);
    roster->interval_ns = values->interval_ns;
    roster->max_series = (size_t)values->max_series;
    roster->metrics_by = values->metrics_by;
    roster->require_token = values->require_token;
    roster->paused = changes_paused(&manager->configuration.changes);
    roster->generation = manager->generation;
    if (roster_take_plan(roster, &manager->configuration.plan, manager->machine) < 0)
        return -ENOMEM;
    TEXT_COPY(roster->pmu, machine_core_pmu_name(manager->machine));
    VECTOR_FOREACH(token, manager->secrets.tokens)
        if (string_list_add(&roster->tokens, *token) < 0)
            return -ENOMEM;
    int r = faults_append(&roster->faults, &manager->configuration.plan.faults);
    if (r == 0)
        r = sampling_describe(&manager->sampling, false, &roster->samplers);
    if (r == 0)
        r = replay_describe(manager->backend.archive, &roster->samplers);
    return r < 0 ? r : counting_describe(manager->counting, &roster->groups);
}

static bool has_task_target(const Manager *manager) {
    return counting_has_task_target(manager->counting) || sampling_has_task_target(&manager->sampling);
}

int tending_prepare_samplers(Manager *manager, const Plan *plan, const Machine *machine, unsigned flags) {
    int r = sampling_prepare(&manager->sampling, plan, machine, flags);
    return r < 0 || manager->sampling.next_rings.count == 0 ? r : collector_start(manager->collector);
}

static int connect_probe(const ProbeProgram *program, const Tap *tap) {
    int r = 0;
    VECTOR_FOREACH(ring, tap->rings)
        r = r < 0 ? r : probe_program_connect(program, (uint32_t)ring->cpu, ring->fds.items[0]);
    probe_program_common(program)->stack_every =
        tap->rings.count > 0 ? tap->rings.items->stream->attr.sample_period : 0;
    return r;
}

void tending_commit_samplers(Manager *manager) {
    sampling_commit(&manager->sampling, collector_take_rings, manager->collector);
    VECTOR_FOREACH(item, manager->sampling.samplers) {
        const Sampler *sampler = *item;
        const char *name = sampler->plan.base.name;
        const ProbeProgram *program =
            sampler->plan.is_of_probe ? counting_probe_program(manager->counting, name) : NULL;
        int r = program ? connect_probe(program, &sampler->tap) : 0;
        if (r < 0)
            log_warning("Probe %s takes no stacks: %s", name, strerror(-r));
    }
}

static void publish_sampling(Manager *manager, const Roster *earlier, const Roster *roster) {
    const DaemonValues *values = manager_values(manager);
    Archive *archive = manager->backend.archive;
    size_t fitting = SAMPLE_BYTES_BASE + SAMPLE_BYTES_A_CPU * cpu_mask_count(&manager->machine->topology.online);
    if (!archive->resolver.sources.recorded) {
        archive->keep_ns = values->sample_history_ns;
        archive->max_bytes = values->sample_bytes ? (size_t)values->sample_bytes : MIN(fitting, ARCHIVE_BYTES_MAX);
    }
    VECTOR_FOREACH(sampler, roster->samplers) {
        const SamplerStatus *before = NULL;
        VECTOR_FOREACH(candidate, earlier->samplers)
            before = streq(candidate->name, sampler->name) ? candidate : before;
        sampler_log_changes(before, sampler);
    }
    if (!sampling_is_running(&manager->sampling))
        return;
    (void)analyst_start(manager->backend.analyst);
    if (sd_event_source_get_enabled(manager->budget_timer, NULL) == 0) {
        manager->charged_ns = clock_ns(CLOCK_MONOTONIC);
        (void)timer_run_after(manager->budget_timer, BUDGET_PERIOD_US);
    }
}

static int replace_roster(const Manager *manager) {
    CLEANUP(roster_unrefp) Roster *roster = roster_new();
    int r = roster ? fill_roster(manager, roster) : -ENOMEM;
    return r < 0 ? r : store_publish(manager->backend.store, roster, moment_now());
}

void tending_publish(Manager *manager) {
    /* A group that takes over a family must be up to date, or what it has not read yet would be added twice. */
    wake(manager, counting_read(manager->counting, READER_CHANGE) ? WAKE_HEALTH : 0);

    CLEANUP(roster_unrefp) Roster *earlier = store_roster(manager->backend.store);
    int r = INSIST(replace_roster(manager));
    if (r < 0) { /* to go on would serve the totals of groups that no longer count */
        sd_event_exit(manager->loop, r);
        return;
    }

    CLEANUP(roster_unrefp) Roster *roster = store_roster(manager->backend.store);
    size_t counting = 0, wanted = 0;
    VECTOR_FOREACH(group, roster->groups) {
        const GroupStatus *before = roster_find_section(earlier, group->totals);
        describe_log_changes(before && before->totals == group->totals ? before : NULL, group);
        counting += group->events && group->state == STATE_COUNTING;
        wanted += group->events && group->state != STATE_DISABLED;
    }
    sd_notifyf(false, "STATUS=%sCounting %zu of %zu groups", roster->paused ? "Paused. " : "", counting, wanted);
    publish_sampling(manager, earlier, roster);
    if (has_task_target(manager) && sd_event_source_get_enabled(manager->exit_timer, NULL) == 0)
        (void)timer_run_after(manager->exit_timer, EXIT_CHECK_PERIOD_US);
}

unsigned tending_flags(const Configuration *configuration) {
    return changes_paused(&configuration->changes) ? TEND_PAUSED : 0;
}

/* A failure here leaves the counters as they are, for the next try. */
static void tend(Manager *manager, unsigned flags, bool reread_machine) {
    CLEANUP(machine_freep) Machine *machine = NULL;
    int r = reread_machine ? machine_reread(manager->machine, &machine) : 0;
    if (machine)
        SWAP(manager->machine, machine);
    if (r == 0)
        r = counting_tend(manager->counting, manager->machine, flags | tending_flags(&manager->configuration));
    if (r > 0)
        store_note_gap(manager->backend.store, GAP_REOPENED);
    /* What has ended the counters of a CPU has ended its samplers too. */
    flags |= tending_flags(&manager->configuration) | (r > 0 && reread_machine ? TEND_REOPEN : 0);
    if (r >= 0 && (r = tending_prepare_samplers(manager, &manager->configuration.plan, manager->machine, flags)) == 0)
        tending_commit_samplers(manager);
    sampling_abandon(&manager->sampling);
    if (r < 0)
        log_warning("Cannot bring the counters up to date: %s", strerror(-r));
    tending_publish(manager);
}

static int on_wake(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    Manager *manager = userdata;
    eventfd_t count;
    (void)source, (void)events;
    eventfd_read(fd, &count);
    unsigned reasons = atomic_exchange(&manager->wake_reasons, 0);

    if (reasons & WAKE_WATCHERS) {
        VECTOR_FOREACH(listener, manager->listeners.current)
            http_server_wake(listener->server);
        if (manager->varlink)
            varlink_wake(manager->varlink);
    }
    if (reasons & (WAKE_HEALTH | WAKE_RESUMED))
        tend(manager, reasons & WAKE_RESUMED ? TEND_REOPEN : 0, true);
    return 0;
}

static bool lacks_events(const Plan *plan) {
    VECTOR_FOREACH(group, plan->groups)
        if (bit_count(group_plan_present(group)) < group->events.count)
            return true;
    VECTOR_FOREACH(sampler, plan->samplers)
        if (sampler->base.events.count > 0 && !group_plan_present(&sampler->base))
            return true;
    return false;
}

static int on_hotplug(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    Manager *manager = userdata;
    Error error = {0};
    (void)source, (void)events;
    unsigned news = hotplug_drain(fd);
    bool may_have_more = news & HOTPLUG_MODULE && lacks_events(&manager->configuration.plan);

    if (news & HOTPLUG_MODULE)
        collector_forget_kernel(manager->collector);
    if (news & HOTPLUG_CPU || may_have_more)
        tend(manager, TEND_HOTPLUG, true);
    CLEANUP(transaction_clear) Transaction transaction = {0};
    if (may_have_more && (transaction_begin(&transaction, manager) < 0 || transaction_run(&transaction, &error) < 0))
        log_warning("Cannot look for the events of a new module: %s", error_text(&error, -ENOMEM));
    return 0;
}

/* Also finds new CPUs where no announcement arrives, as in some containers. */
static int on_retry_timer(sd_event_source *timer, uint64_t now_us, void *userdata) {
    Manager *manager = userdata;
    (void)now_us;
    bool cpus_changed = machine_is_outdated(manager->machine);
    if (cpus_changed || counting_wants_retry(manager->counting) || sampling_wants_retry(&manager->sampling))
        tend(manager, TEND_RETRY, cpus_changed);
    return timer_run_after(timer, RETRY_PERIOD_US);
}

/* Polled, since a pidfd for a thread needs Linux 6.9, and none tells of an exec. */
static int on_exit_timer(sd_event_source *timer, uint64_t now_us, void *userdata) {
    Manager *manager = userdata;
    (void)now_us;
    bool any = counting_check_tasks(manager->counting);
    if (sampling_check_tasks(&manager->sampling) || any)
        tend(manager, 0, false);
    return has_task_target(manager) ? timer_run_after(timer, EXIT_CHECK_PERIOD_US) : 0;
}

static int on_budget_timer(sd_event_source *timer, uint64_t now_us, void *userdata) {
    Manager *manager = userdata;
    (void)now_us;
    if (!sampling_is_running(&manager->sampling))
        return 0;
    CollectorCost cost = collector_cost(manager->collector);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), elapsed_ns = now_ns - manager->charged_ns;
    double each_ns =
        (double)(cost.cpu_ns - manager->charged.cpu_ns) / (double)MAX(cost.records - manager->charged.records, 1);
    manager->charged = cost;
    manager->charged_ns = now_ns;
    if (sampling_charge(&manager->sampling, each_ns, elapsed_ns, cpu_mask_count(&manager->machine->topology.online)))
        tend(manager, 0, false);
    return timer_run_after(timer, BUDGET_PERIOD_US);
}

int tending_set_up(Manager *manager) {
    sd_event *loop = manager->loop;
    manager->backend.userdata = manager;
    manager->backend.read_counters = read_for_request;
    manager->backend.catch_up = catch_up;
    manager->backend.announce = announce;
    manager->backend.measure_usage = measure_usage;
    manager->backend.walk_events = walk_events;

    manager->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int r = manager->wake_fd < 0 ? negative_errno()
                                 : sd_event_add_io(loop, NULL, manager->wake_fd, EPOLLIN, on_wake, manager);
    if (r >= 0)
        r = sd_event_add_time_relative(loop, NULL, CLOCK_MONOTONIC, RETRY_PERIOD_US, TIMER_SLACK_US, on_retry_timer,
                                       manager);
    if (r >= 0)
        r = sd_event_add_time_relative(loop, &manager->exit_timer, CLOCK_MONOTONIC, 0, TIMER_SLACK_US, on_exit_timer,
                                       manager);
    if (r >= 0)
        r = sd_event_add_time_relative(loop, &manager->budget_timer, CLOCK_MONOTONIC, 0, TIMER_SLACK_US,
                                       on_budget_timer, manager);
    if (r >= 0)
        r = sd_event_source_set_enabled(manager->budget_timer, SD_EVENT_OFF);
    if (r < 0)
        return r;

    manager->hotplug_fd = hotplug_open();
    if (manager->hotplug_fd >= 0)
        return sd_event_add_io(loop, NULL, manager->hotplug_fd, EPOLLIN, on_hotplug, manager);
    log_info("No hotplug announcements (%s); new CPUs are found within 10 s.", strerror(-manager->hotplug_fd));
    return 0;
}
