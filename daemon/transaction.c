#include "transaction.h"

#include "common/text.h"
#include "kernel/kernel.h"
#include "tending.h"

int transaction_begin(Transaction *transaction, Manager *manager) {
    const Configuration *present = &manager->configuration;
    transaction->manager = manager;
    buffer_add(&transaction->next.files, present->files.data, present->files.size);
    return transaction->next.files.failed ? -ENOMEM : changes_copy(&transaction->next.changes, &present->changes);
}

void transaction_clear(Transaction *transaction) {
    if (transaction->manager) {
        counting_abandon(transaction->manager->counting);
        sampling_abandon(&transaction->manager->sampling);
        listeners_abandon(&transaction->manager->listeners);
    }
    configuration_clear(&transaction->next);
    machine_free(transaction->machine);
    secrets_clear(&transaction->secrets);
    history_clear(&transaction->history);
}

static const Machine *machine_of(const Transaction *transaction) {
    return transaction->machine ? transaction->machine : transaction->manager->machine;
}

static const char *edited_name(const Transaction *transaction, SectionKind kind) {
    const Edit *edit = transaction->edit;
    return edit && edit->kind != EDIT_REMOVE && edit->section.kind == kind ? edit->section.name : "";
}

static const char *edited_group(const Transaction *transaction) {
    return edited_name(transaction, SECTION_GROUP);
}

static bool is_known(const Faults *earlier, const Fault *fault) {
    VECTOR_FOREACH(known, earlier->list)
        if (streq(known->section, fault->section) && streq(known->message, fault->message))
            return true;
    return false;
}

/* Faults that the daemon started with do not stand in the way of a change to something else. */
static int judge_faults(const Transaction *transaction, Error *error) {
    const Plan *plan = &transaction->next.plan;
    VECTOR_FOREACH(fault, plan->faults.list) {
        if (transaction->edit && streq(fault->section, transaction->edit->section.title))
            return FAIL(error, -EINVAL, "%s", fault->message);
        if (transaction->reload || plan->faults.fatal ||
            (transaction->edit && !is_known(&transaction->manager->configuration.plan.faults, fault)))
            return FAIL(error, -EINVAL, "%s:%u: %s%s", fault->file, fault->line, fault->message,
                        plan->faults.count > 1 ? " (perfstatd --check lists the other faults)" : "");
    }
    VECTOR_FOREACH(group, plan->groups)
        VECTOR_FOREACH(event, group->events)
            if (event->misspelt && streq(group->name, edited_group(transaction)))
                return FAIL(error, -EINVAL, "%s", event->missing.reason);
    return 0;
}

/* An edit outlives the layers above it, so its section must be sound without them too. */
static int judge_without_higher_layers(const Transaction *transaction, bool after_reboot, Error *error) {
    const Startup *startup = transaction->manager->startup;
    const Configuration *next = &transaction->next;
    Configuration lower = {.files = next->files};
    lower.changes.layers[OWN_SAVED] = next->changes.layers[OWN_SAVED];
    lower.changes.layers[OWN_RUNTIME] = after_reboot ? (Buffer){0} : next->changes.layers[OWN_RUNTIME];

    int r =
        configuration_resolve(&lower, &startup->paths, &startup->host, machine_of(transaction), PLAN_LENIENT, error);
    const Fault *fault = faults_find(&lower.plan.faults, transaction->edit->section.title);
    if (r == 0 && fault)
        r = FAIL(error, -EINVAL, "%s, %s", after_reboot ? "after a reboot" : "once the temporary changes end",
                 fault->message);
    plan_clear(&lower.plan);
    settings_free(lower.settings);
    return r;
}

static int judge_later_faults(const Transaction *transaction, Error *error) {
    const Changes *changes = &transaction->next.changes;
    int r =
        transaction->lasts && changes->leases.count > 0 ? judge_without_higher_layers(transaction, false, error) : 0;
    return r == 0 && transaction->saves ? judge_without_higher_layers(transaction, true, error) : r;
}

/* Nothing opens in a pause, so what is known beforehand must do. */
static int judge_paused(const Transaction *transaction, const GroupPlan *plan, SectionKind kind, Error *error) {
    Problem lack = {0};
    if (!streq(plan->name, edited_name(transaction, kind)) || plan->events.count == 0)
        return 0;
    VECTOR_FOREACH(event, plan->events)
        if (!(lack = event_lack(event, machine_of(transaction))).cause)
            return 0;
    return FAIL(error, -ENODEV, "[%s] cannot count: %s. Remedy: %s.", transaction->edit->section.title, lack.reason,
                lack.remedy);
}

static int judge_in_pause(const Transaction *transaction, Error *error) {
    int r = 0;
    VECTOR_FOREACH(group, transaction->next.plan.groups)
        r = r < 0 ? r : judge_paused(transaction, group, SECTION_GROUP, error);
    VECTOR_FOREACH(sampler, transaction->next.plan.samplers)
        r = r < 0 ? r : judge_paused(transaction, &sampler->base, SECTION_SAMPLER, error);
    VECTOR_FOREACH(probe, transaction->next.plan.probes)
        r = r < 0 ? r : judge_paused(transaction, &probe->base, SECTION_PROBE, error);
    return r;
}

/* One file serves machines that differ in these. */
static bool is_lack_of_machine(const Target *target, Cause cause) {
    return cause == CAUSE_NO_TARGET ? !target_is_task(target) : cause != CAUSE_DESCRIPTOR_LIMIT && cause != CAUSE_ERROR;
}

static int judge_probe(const Transaction *transaction, const GroupStatus *probe, Error *error) {
    const char *name = probe->totals->name;
    const Problem *problem = &probe->problem;
    if (probe->state != STATE_FAILED && probe->state != STATE_EXITED)
        return 0;
    error_format(error, "[Probe %s] cannot count: %s. Remedy: %s.", name, problem->reason, problem->remedy);
    if (streq(name, edited_name(transaction, SECTION_PROBE)) ||
        (transaction->reload && !is_lack_of_machine(&probe->target, problem->cause)))
        return -ENODEV;
    int r = transaction->warnings ? string_list_add(transaction->warnings, error->text) : 0;
    *error = (Error){0};
    return r;
}

static int judge_group(const Transaction *transaction, const GroupStatus *group, Error *error) {
    const char *name = group->totals->name;
    bool asked_for = streq(name, edited_group(transaction)), strict = transaction->reload || asked_for;
    bool is_down = group->state == STATE_FAILED || group->state == STATE_EXITED;
    if (group->problem.cause == CAUSE_NO_ROOM && group->state == STATE_DISABLED && transaction->warnings)
        return string_list_addf(transaction->warnings, "[Group %s]: %s.", name, group->problem.reason);

    for (size_t i = 0; i < group->totals->column_count; i++) {
        const Problem *problem = is_down && i == 0 ? &group->problem : &group->events[i].problem;
        if (!problem->cause)
            continue;
        if ((asked_for && is_down) || (strict && !is_lack_of_machine(&group->target, problem->cause)))
            return FAIL(error, -ENODEV, "[Group %s] cannot count %s: %s. Remedy: %s.", name,
                        group->totals->labels[i].name, problem->reason, problem->remedy);
        if (transaction->warnings &&
            string_list_addf(transaction->warnings, "[Group %s] does not count %s: %s. Remedy: %s.", name,
                             group->totals->labels[i].name, problem->reason, problem->remedy) < 0)
            return -ENOMEM;
    }
    return 0;
}

static unsigned flags_of(const Transaction *transaction) {
    return tending_flags(&transaction->next) | (transaction->reload ? TEND_RETRY : 0);
}

static int prepare_groups(const Transaction *transaction, Error *error) {
    Counting *counting = transaction->manager->counting;
    CLEANUP(group_status_list_clear) GroupStatusList fresh = {0};
    int r = counting_prepare(counting, &transaction->next.plan, machine_of(transaction), flags_of(transaction));
    if (r == 0)
        r = counting_describe_new(counting, &fresh);
    VECTOR_FOREACH(group, fresh)
        if (r == 0)
            r = (group->totals->kind == TARGET_PROBE ? judge_probe : judge_group)(transaction, group, error);
    if (r == 0 && transaction->must_fit && counting_would_multiplex(counting, edited_group(transaction)))
        return FAIL(error, -EUSERS,
                    "[Group %s] would make the hardware groups take turns on the counters, and lower their "
                    "coverage; use --force to add it anyway",
                    edited_group(transaction));
    return r;
}

static int judge_sampler(const Transaction *transaction, const SamplerStatus *sampler, Error *error) {
    const Problem *problem = &sampler->problem;
    bool asked_for = streq(sampler->name, edited_name(transaction, SECTION_SAMPLER));
    bool is_down = sampler->state == STATE_FAILED || sampler->state == STATE_EXITED;
    if (is_down && (asked_for || (transaction->reload && !is_lack_of_machine(&sampler->target, problem->cause))))
        return FAIL(error, -ENODEV, "[Sampler %s] cannot sample: %s. Remedy: %s.", sampler->name, problem->reason,
                    problem->remedy);
    if (!transaction->warnings || sampler->state == STATE_DISABLED)
        return 0;
    int r = problem->cause ? string_list_addf(transaction->warnings, "[Sampler %s]: %s. Remedy: %s.", sampler->name,
                                              problem->reason, problem->remedy)
                           : 0;
    if (r == 0 && !is_down && sampler->lacks_branches.cause)
        r = string_list_addf(transaction->warnings, "[Sampler %s]: %s. Remedy: %s.", sampler->name,
                             sampler->lacks_branches.reason, sampler->lacks_branches.remedy);
    return r < 0 || !sampler->limited_by
               ? r
               : string_list_addf(transaction->warnings, "[Sampler %s]: the rate is lowered for the %s's limit.",
                                  sampler->name, sampler->limited_by);
}

static int prepare_samplers(const Transaction *transaction, Error *error) {
    CLEANUP(sampler_status_list_clear) SamplerStatusList fresh = {0};
    int r = tending_prepare_samplers(transaction->manager, &transaction->next.plan, machine_of(transaction),
                                     flags_of(transaction));
    if (r == 0)
        r = sampling_describe(&transaction->manager->sampling, true, &fresh);
    VECTOR_FOREACH(sampler, fresh)
        if (r == 0)
            r = judge_sampler(transaction, sampler, error);
    return r;
}

int transaction_prepare_listeners(Manager *manager, const Settings *settings, Error *error) {
    CLEANUP(string_list_clear) StringList configured = {0};
    VECTOR_FOREACH(item, settings->main.daemon.listen)
        if (string_list_add(&configured, item->text) < 0)
            return -ENOMEM;
    const StringList *given = &manager->startup->listen;
    return listeners_prepare(&manager->listeners, given->count > 0 ? given : &configured, error);
}

static int prepare_http(Transaction *transaction, Error *error) {
    Manager *manager = transaction->manager;
    const Tls *tls = &transaction->secrets.tls;
    int r =
        secrets_read(&transaction->secrets, &transaction->next.settings->main.daemon, &manager->startup->paths, error);
    if (r == 0)
        r = transaction_prepare_listeners(manager, transaction->next.settings, error);
    return r < 0 ? r
                 : listeners_serve(&manager->listeners, &manager->backend, tls, !tls_equal(tls, &manager->secrets.tls),
                                   error);
}

static int prepare(Transaction *transaction, Error *error) {
    Manager *manager = transaction->manager;
    const Startup *startup = manager->startup;
    Configuration *next = &transaction->next;

    int r = transaction->reload ? configuration_read(next, &startup->paths, &startup->host, error) : 0;
    if (r == 0 && transaction->reload && (r = machine_reread(manager->machine, &transaction->machine)) < 0)
        return FAIL(error, -EIO, "cannot read the CPUs and PMUs: %s", strerror(-r));
    if (r == 0)
        r = configuration_resolve(next, &startup->paths, &startup->host, machine_of(transaction),
                                  transaction->reload ? PLAN_STRICT : PLAN_LENIENT, error);
    if (r == 0)
        r = judge_faults(transaction, error);
    if (r == 0)
        r = judge_later_faults(transaction, error);
    if (r == 0 && changes_paused(&next->changes))
        r = judge_in_pause(transaction, error);
    if (r < 0)
        return r;

    const DaemonValues *values = &next->settings->main.daemon, *present = manager_values(manager);
    if (values->history_bytes != present->history_bytes || values->history_ns != present->history_ns)
        r = history_init(&transaction->history, (size_t)values->history_bytes, values->history_ns);
    if (r == 0)
        r = prepare_groups(transaction, error);
    if (r == 0)
        r = prepare_samplers(transaction, error);
    /* Last, since a new server answers at once. */
    if (r == 0 && transaction->reload)
        return prepare_http(transaction, error);
    return r < 0 ? r : configuration_keep(next, &manager->configuration, &startup->paths, &startup->host, error);
}

static void commit(Transaction *transaction) {
    Manager *manager = transaction->manager;
    int64_t interval_ns = manager_values(manager)->interval_ns;

    if (counting_commit(manager->counting))
        store_note_gap(manager->backend.store, GAP_REOPENED);
    tending_commit_samplers(manager);
    SWAP(manager->configuration, transaction->next);
    if (transaction->reload) {
        SWAP(manager->machine, transaction->machine);
        SWAP(manager->secrets, transaction->secrets);
    }
    manager->generation++;
    tending_publish(manager);

    if (transaction->reload)
        listeners_commit(&manager->listeners, manager->secrets.tls.key.size > 0);
    if (transaction->history.ring)
        store_replace_history(manager->backend.store, &transaction->history);
    if (manager_values(manager)->interval_ns != interval_ns)
        tending_cut_interval(manager);

    int64_t deadline_ns = changes_next_deadline(&manager->configuration.changes);
    sd_event_source_set_time(manager->lease_timer, (uint64_t)deadline_ns / 1000 + 1);
    sd_event_source_set_enabled(manager->lease_timer, deadline_ns > 0 ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
    if (manager->bus)
        bus_announce_change(manager->bus);
}

int transaction_run(Transaction *transaction, Error *error) {
    int r = prepare(transaction, error);
    if (r == 0)
        commit(transaction);
    return r;
}
