#include "commands.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/nearest.h"
#include "kernel/kernel.h"
#include "settings/presets.h"
#include "tending.h"
#include "transaction.h"

#define ENDING_RETRY_US UINT64_C(1000000)

static int check_existence(const Settings *settings, const Edit *edit, Error *error) {
    const char *title = edit->section.title;
    bool exists = settings_find(settings, title);
    if (edit->kind == EDIT_ADD)
        return exists ? FAIL(error, -EEXIST, "[%s] exists; set its keys, or remove it first", title) : 0;
    if (exists)
        return 0;
    Nearest nearest = {.wanted = edit->section.name};
    VECTOR_FOREACH(section, settings->sections)
        nearest_offer(&nearest, section->name);
    return nearest.best[0] ? FAIL(error, -ENOENT, "there is no [%s]; did you mean \"%s\"?", title, nearest.best)
                           : FAIL(error, -ENOENT, "there is no [%s]", title);
}

/* A removal can be saved after it was made. */
static bool returns_at_boot(const Changes *changes, const Edit *edit, const Document *files) {
    const char *title = edit->section.title;
    return edit->kind == EDIT_REMOVE &&
           (document_has(files, title, NULL) || layer_has(&changes->layers[OWN_SAVED], title, NULL) > 0);
}

static bool is_temporary(const Changes *changes, const char *title) {
    VECTOR_FOREACH(lease, changes->leases)
        if (lease->defines && streq(lease->title, title))
            return true;
    return false;
}

static int edit_section(void *userdata, const Edit *edit, EditOptions options, StringList *warnings, Error *error) {
    Manager *manager = userdata;
    CLEANUP(transaction_clear) Transaction transaction = {.edit = edit, .warnings = warnings};
    CLEANUP(document_clear) Document files = {0};

    if (manager->startup->paths.recording)
        return FAIL(error, -EINVAL, "this daemon replays a recording, and takes no changes");
    transaction.lasts = !term_is_limited(options.term);
    transaction.saves = options.save;

    int r = configuration_base(&manager->configuration, &manager->startup->paths, &files);
    if (r == 0 && edit->kind == EDIT_REMOVE)
        r = presets_add(&files, UINT64_MAX);
    if (r == 0 && !(options.save && returns_at_boot(&manager->configuration.changes, edit, &files)))
        r = check_existence(manager->configuration.settings, edit, error);
    if (r == 0)
        r = transaction_begin(&transaction, manager);
    if (r == 0)
        r = changes_edit(&transaction.next.changes, edit, options.term, options.save, &files, error);
    transaction.must_fit = !options.force && is_temporary(&transaction.next.changes, edit->section.title);
    return r < 0 ? r : transaction_run(&transaction, error);
}

static int reload(void *userdata, StringList *warnings, Error *error) {
    CLEANUP(transaction_clear) Transaction transaction = {.reload = true, .warnings = warnings};
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_ns(CLOCK_MONOTONIC) / NS_PER_US);
    int r = transaction_begin(&transaction, userdata);
    if (r == 0)
        r = transaction_run(&transaction, error);
    if (r == 0)
        configuration_log_faults(&transaction.manager->configuration);
    sd_notify(false, "READY=1");
    return r;
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *signal, void *userdata) {
    Error error = {0};
    (void)source;
    int r = reload(userdata, NULL, &error);
    if (r < 0)
        log_error("Reload failed, and the old configuration runs on: %s", error_text(&error, r));
    else
        log_info("Reloaded on SIGHUP from uid %u, pid %u.", signal->ssi_uid, signal->ssi_pid);
    return 0;
}

static int pause_counting(void *userdata, Term term, Error *error) {
    CLEANUP(transaction_clear) Transaction transaction = {0};
    int r = transaction_begin(&transaction, userdata);
    if (r == 0)
        r = changes_pause(&transaction.next.changes, term, error);
    if (r == 0)
        r = transaction_run(&transaction, error);
    kernel_sync();
    return r;
}

static bool is_pause(const Lease *lease, const void *unused) {
    (void)unused;
    return !lease->title[0];
}

static bool is_over(const Lease *lease, const void *now_ns) {
    return lease->term.deadline_ns > 0 && lease->term.deadline_ns <= *(const int64_t *)now_ns;
}

static int end_leases(Manager *manager, bool (*ends)(const Lease *, const void *), const void *argument, Error *error) {
    CLEANUP(transaction_clear) Transaction transaction = {0};
    int r = transaction_begin(&transaction, manager);
    if (r < 0 || changes_end_leases(&transaction.next.changes, ends, argument) == 0)
        return r;
    return transaction_run(&transaction, error);
}

static int resume_counting(void *userdata, Error *error) {
    return end_leases(userdata, is_pause, NULL, error);
}

static void end_what_is_over(Manager *manager) {
    int64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    Error error = {0};
    VECTOR_FOREACH(lease, manager->configuration.changes.leases)
        if (is_over(lease, &now_ns) && lease->title[0])
            log_info("A temporary change of [%s] ends.", lease->title);
        else if (is_over(lease, &now_ns))
            log_info("A pause ends.");

    int r = end_leases(manager, is_over, &now_ns, &error);
    if (r < 0) {
        log_warning("Cannot undo it yet: %s", error_text(&error, r));
        (void)timer_run_after(manager->lease_timer, ENDING_RETRY_US);
    }
}

static int on_lease_timer(sd_event_source *timer, uint64_t now_us, void *userdata) {
    (void)timer, (void)now_us;
    end_what_is_over(userdata);
    return 0;
}

/* The holder's address may be reused, so its leases forget it even if they cannot be ended now. */
static void release_holder(void *userdata, const void *holder) {
    Manager *manager = userdata;
    VECTOR_FOREACH(lease, manager->configuration.changes.leases)
        if (lease->term.holder == holder)
            lease->term = (Term){.deadline_ns = 1};
    end_what_is_over(manager);
}

static int reset_summary(void *userdata, Frame *ended) {
    Manager *manager = userdata;
    tending_cut_interval(manager);
    return store_reset_summary(manager->backend.store, ended);
}

static int list_links(void *userdata, StringList *urls) {
    const Manager *manager = userdata;
    return listeners_link(&manager->listeners, manager->secrets.tls.key.size > 0, manager->startup->host.name,
                          manager->secrets.own_token ? manager->secrets.tokens.items[0] : NULL, urls);
}

int commands_set_up(Manager *manager) {
    manager->controls = (Controls){
        .backend = &manager->backend,
        .owner = getuid(),
        .userdata = manager,
        .edit = edit_section,
        .reload = reload,
        .pause = pause_counting,
        .resume = resume_counting,
        .reset_summary = reset_summary,
        .list_links = list_links,
        .release = release_holder,
    };
    int r = sd_event_add_signal(manager->loop, NULL, SIGHUP, on_hangup, manager);
    return r < 0 ? r
                 : sd_event_add_time(manager->loop, &manager->lease_timer, CLOCK_BOOTTIME, UINT64_MAX, 1000,
                                     on_lease_timer, manager);
}
