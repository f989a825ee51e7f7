/* Wires the layers together and runs them.
 *
 *   main thread      signals, control, hotplug, and every open; it alone changes groups and publishes rosters
 *   interval thread  reads the counters and ends intervals; it waits for nothing but its timer and short locks
 *   HTTP threads     one for each listener; a scrape reads the counters itself
 *   drainer, decoder from the rings to the archive
 *   analyst thread   reports on samples
 *   closer thread    exists while tracepoint events are being closed */
#pragma once

#include "collector.h"
#include "configuration.h"
#include "control/bus.h"
#include "control/varlink.h"
#include "count/counting.h"
#include "listeners.h"
#include "secrets.h"
#include "ticker.h"

typedef struct Startup {
    Paths paths;
    bool socket_given;
    const char *opener; /* the socket of an opener service, or NULL to fork one */
    StringList listen;  /* in place of Listen= */
    const char *symfs;
    Host host;
} Startup;

typedef struct Manager {
    const Startup *startup;
    Configuration configuration;
    Machine *machine;
    Secrets secrets;
    uint64_t generation;

    Counting *counting;
    Sampling sampling;
    Collector *collector;
    CollectorCost charged;
    int64_t charged_ns;
    Backend backend;
    Ticker *ticker;
    Listeners listeners;

    Controls controls;
    int control_fd;
    Varlink *varlink;
    Bus *bus;

    sd_event *loop;
    sd_event_source *exit_timer, *lease_timer, *budget_timer;
    int wake_fd, hotplug_fd, recording_fd;
    atomic_uint wake_reasons;
} Manager;

/* Returns when a signal says to stop. */
int manager_run(const Startup *startup, Error *error);

static inline const DaemonValues *manager_values(const Manager *manager) {
    return &manager->configuration.settings->main.daemon;
}

/* Runs a one-shot timer again. */
static inline int timer_run_after(sd_event_source *timer, uint64_t delay_us) {
    int r = sd_event_source_set_time_relative(timer, delay_us);
    return r < 0 ? r : sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}
