#include "manager.h"

#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "commands.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/unix_socket.h"
#include "count/calibration.h"
#include "kernel/descriptor.h"
#include "kernel/link.h"
#include "privileges.h"
#include "sample/inspector.h"
#include "store/replay.h"
#include "tending.h"
#include "transaction.h"

static int take_inherited_sockets(Manager *manager, Error *error) {
    int count = sd_listen_fds(true);
    for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++)
        if (manager->control_fd < 0 && sd_is_socket(fd, AF_UNIX, SOCK_STREAM, true) > 0)
            manager->control_fd = fd;
        else if (sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, true, 0) <= 0)
            return FAIL(error, -EINVAL, "the service manager may pass one Unix socket and any TCP ones, all listening");
        else if (listeners_inherit(&manager->listeners, fd) < 0)
            return -ENOMEM;
    return 0;
}

static int listen_for_control(Manager *manager, Error *error) {
    const char *path = manager->startup->paths.socket;
    char directory[] = DEFAULT_SOCKET;
    if (streq(path, DEFAULT_SOCKET) && mkdir(dirname(directory), 0755) == 0)
        (void)chmod(directory, 0755);

    manager->control_fd = unix_socket_listen(path);
    if (manager->control_fd >= 0)
        return 0;
    if (manager->startup->socket_given)
        return FAIL(error, manager->control_fd, "cannot listen on %s: %s", path, strerror(-manager->control_fd));
    log_warning("Running without a control socket, since %s cannot be had: %s. --socket names another.", path,
                strerror(-manager->control_fd));
    return 0;
}

static int on_opener_death(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    (void)fd, (void)events;
    error_format(userdata, "the opener has died");
    return sd_event_exit(sd_event_source_get_event(source), -ECHILD);
}

/* Comes from the main thread, and only while intervals keep ending, so that a hang of either is noticed. */
static int on_watchdog_timer(sd_event_source *timer, uint64_t now_us, void *userdata) {
    const Manager *manager = userdata;
    uint64_t timeout_us = 0;
    (void)now_us;
    if (!store_is_stalled(manager->backend.store))
        sd_notify(false, "WATCHDOG=1");
    sd_watchdog_enabled(false, &timeout_us);
    return timer_run_after(timer, timeout_us / 3);
}

static int set_up_loop(Manager *manager, Error *error) {
    int r = sd_event_new(&manager->loop);
    if (r >= 0)
        r = sd_event_add_signal(manager->loop, NULL, SIGTERM, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_signal(manager->loop, NULL, SIGINT, NULL, NULL);
    if (r >= 0 && link_death_fd() >= 0)
        r = sd_event_add_io(manager->loop, NULL, link_death_fd(), EPOLLIN, on_opener_death, error);
    if (r >= 0 && sd_watchdog_enabled(false, NULL) > 0)
        r = sd_event_add_time_relative(manager->loop, NULL, CLOCK_MONOTONIC, 0, 1000, on_watchdog_timer, manager);
    if (r >= 0)
        r = commands_set_up(manager);
    return r < 0 ? r : tending_set_up(manager);
}

/* The opener is forked first, so that it holds nothing that is made later, and lets go of what was inherited. */
static int separate_privileges(Manager *manager, Error *error) {
    const Startup *startup = manager->startup;
    int r = startup->opener ? link_connect(startup->opener) : link_fork(&startup->paths, MAX(sd_listen_fds(false), 0));
    if (r < 0)
        return FAIL(error, r, "cannot reach the opener%s%s: %s", startup->opener ? " at " : "",
                    startup->opener ? startup->opener : "", strerror(-r));

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    const char *recording = startup->paths.recording;
    if (recording && (manager->recording_fd = replay_open(recording)) < 0)
        return FAIL(error, manager->recording_fd, "cannot open %s: %s", recording, strerror(-manager->recording_fd));

    r = take_inherited_sockets(manager, error);
    /* A replay must not take the place of the machine's own daemon. */
    if (r == 0 && manager->control_fd < 0 && (!recording || startup->socket_given))
        r = listen_for_control(manager, error);
    /* Before the machine is read, so that no hotplug falls in between. */
    if (r == 0)
        r = set_up_loop(manager, error);
    return r < 0 ? r : privileges_drop_most(error);
}

static int load(Manager *manager, Error *error) {
    const Startup *startup = manager->startup;
    Configuration *configuration = &manager->configuration;
    int r = machine_read(NULL, &manager->machine);
    if (r < 0)
        return FAIL(error, r, "cannot read the CPUs and PMUs: %s", strerror(-r));
    if (!startup->paths.recording)
        calibration_run(manager->machine);
    r = configuration_read(configuration, &startup->paths, &startup->host, error);
    if (r == 0)
        r = configuration_resolve(configuration, &startup->paths, &startup->host, manager->machine, PLAN_LENIENT,
                                  error);
    if (r < 0)
        return r;

    if (!startup->paths.recording || configuration->plan.faults.count > 0)
        configuration_log_faults(configuration);
    if (configuration->plan.faults.fatal)
        return FAIL(error, -EINVAL, "the daemon cannot start with a fault in [Daemon] or outside any section");
    r = secrets_read(&manager->secrets, manager_values(manager), &startup->paths, error);
    if (r == 0)
        r = transaction_prepare_listeners(manager, configuration->settings, error);
    return r < 0 ? r : privileges_drop_rest(error);
}

static int make_archive(Manager *manager, Error *error) {
    const Startup *startup = manager->startup;
    Backend *backend = &manager->backend;
    if (startup->paths.recording) {
        Sources sources = {true, startup->symfs, kernel_open_recorded, NULL, kernel_open_kallsyms};
        Error why = {0};
        int r = replay_load(take_fd(&manager->recording_fd), &sources, (Omissions){0}, &backend->archive, &why);
        if (r < 0)
            return FAIL(error, r, "cannot read %s: %s", startup->paths.recording, error_text(&why, r));
        if (backend->archive->damage.text[0])
            log_error("%s: %s. What could be read is served.", startup->paths.recording, backend->archive->damage.text);
    } else
        backend->archive = archive_new(&live_sources, clock_ns(CLOCK_REALTIME));
    manager->collector = backend->archive ? collector_new(backend->archive) : NULL;
    backend->analyst = analyst_new(backend);
    return manager->collector && backend->analyst ? 0 : -ENOMEM;
}

static int start_counting(Manager *manager) {
    CLEANUP(history_clear) History history = {0};
    int r = history_init(&history, (size_t)manager_values(manager)->history_bytes, manager_values(manager)->history_ns);
    if (r == 0)
        r = counting_prepare(manager->counting, &manager->configuration.plan, manager->machine, 0);
    if (r == 0)
        r = tending_prepare_samplers(manager, &manager->configuration.plan, manager->machine, 0);
    if (r < 0)
        return r;
    store_replace_history(manager->backend.store, &history);
    counting_commit(manager->counting);
    tending_commit_samplers(manager);
    tending_publish(manager);
    return tending_start_intervals(manager);
}

static int start_serving(Manager *manager, Error *error) {
    int r = manager->startup->paths.recording ? 0 : bus_new(manager->loop, &manager->controls, &manager->bus);
    if (r == 0 && manager->control_fd >= 0)
        r = varlink_new(manager->loop, manager->control_fd, &manager->controls, &manager->varlink);
    if (r == 0)
        r = listeners_serve(&manager->listeners, &manager->backend, &manager->secrets.tls, false, error);
    if (r == 0)
        listeners_commit(&manager->listeners, manager->secrets.tls.key.size > 0);
    return r;
}

static void manager_clear(Manager *manager) {
    ticker_free(manager->ticker);
    bus_free(manager->bus);
    varlink_free(manager->varlink);
    listeners_clear(&manager->listeners);
    analyst_free(manager->backend.analyst);
    collector_free(manager->collector);
    sampling_clear(&manager->sampling);
    archive_free(manager->backend.archive);
    closep(&manager->recording_fd);
    counting_free(manager->counting);
    descriptor_wait_closed();
    store_free(manager->backend.store);
    secrets_clear(&manager->secrets);
    machine_free(manager->machine);
    configuration_clear(&manager->configuration);
    sd_event_source_unref(manager->exit_timer);
    sd_event_source_unref(manager->lease_timer);
    sd_event_source_unref(manager->budget_timer);
    sd_event_unref(manager->loop);
    closep(&manager->control_fd);
    closep(&manager->wake_fd);
    closep(&manager->hotplug_fd);
    link_close();
}

int manager_run(const Startup *startup, Error *error) {
    CLEANUP(manager_clear)
    Manager manager = {.startup = startup, .control_fd = -1, .wake_fd = -1, .hotplug_fd = -1, .recording_fd = -1};
    (void)signal(SIGPIPE, SIG_IGN);
    topology_leave_isolated_cpus();
    int r = separate_privileges(&manager, error);
    if (r < 0)
        return r;

    manager.backend.host = &startup->host;
    manager.backend.store = store_new();
    manager.counting = counting_new();
    r = manager.backend.store && manager.counting ? load(&manager, error) : -ENOMEM;
    if (r == 0)
        r = make_archive(&manager, error);
    if (r == 0)
        r = start_counting(&manager);
    if (r == 0)
        r = start_serving(&manager, error);
    if (r < 0)
        return r;

    sd_notify(false, "READY=1");
    r = sd_event_loop(manager.loop);
    sd_notify(false, "STOPPING=1");
    if (r == 0 && manager.backend.archive->damage.text[0])
        return FAIL(error, -EBADMSG, "%s: %s", startup->paths.recording, manager.backend.archive->damage.text);
    return r;
}
