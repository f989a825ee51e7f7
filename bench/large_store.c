/* Times the exports on stores of up to 512 CPUs x 40 events, filled by the tests' scripted kernel. */
#include <stdio.h>

#include "common/text.h"
#include "rig.h"

#define EVENTS 40
#define METRICS 30
#define INTERVALS 600
#define MIN_SECONDS_EACH 0.3

static double cpu_seconds(void) {
    return (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND;
}

/* Events differ in size, as cycles and cache misses do: from 2^8 to 2^32 a second. */
static void count_for_a_second(void) {
    script_run(NS_PER_SECOND, NS_PER_SECOND, NS_PER_SECOND, 0);
    SCRIPT_FOREACH_OPEN(event)
        event->value += (uint64_t)(script.now_ns * 7919 + event->cpu) % BIT(8 + event->attr.config % 25);
}

static double fill(int cpus, int metrics) {
    CLEANUP(buffer_clear) Buffer configuration = {0};
    for (int event = 0; event < EVENTS; event++)
        buffer_addf(&configuration, "[Group g%d]\nEvents=r%x/name=event_number_%d/\n", event / 8, event, event);
    for (int i = 0; i < metrics; i++)
        buffer_addf(&configuration,
                    "[Metric m%d]\nExpression=1000 * event_number_%d / max(event_number_%d, 1) / seconds\n", i, i,
                    i ^ 1);
    rig_set_up(2, cpus / 4, 2);
    rig_start(buffer_text(&configuration));

    double spent = 0;
    for (int i = 0; i < INTERVALS; i++) {
        count_for_a_second();
        double start = cpu_seconds();
        rig_end_interval();
        spent += cpu_seconds() - start;
    }
    StoreFigures figures = store_figures(rig.backend.store);
    printf("%4d  an interval takes %.0f us beside its reads; %lu intervals hold %.1f MB of at most %.1f MB\n", cpus,
           spent / INTERVALS * 1e6, figures.history_intervals, (double)figures.history_bytes / 1e6,
           (double)figures.history_capacity / 1e6);
    return spent;
}

static void measure(int cpus, const char *report, RollUp by) {
    char query[32], path[64];
    TEXT_FORMAT(query, "by=%s", roll_up_name(by));
    TEXT_FORMAT(path, "%s%s?%s", report ? "/v1/" : "/metrics", report ? report : "", query);

    double start = cpu_seconds(), spent;
    int runs = 0;
    do {
        (void)(report ? rig_report_text(report, query) : rig_metrics(by));
        runs++;
        spent = cpu_seconds() - start;
    } while (spent < MIN_SECONDS_EACH);
    printf("%4d  %-26s %12zu %12.3f %10.1f\n", cpus, path, rig.text.size, spent / runs * 1e3,
           spent / runs * 1e9 / (double)rig.text.size);
}

int main(void) {
    printf("%4s  %-26s %12s %12s %10s\n", "CPUs", "path, for 40 events", "bytes", "CPU ms", "ns a byte");
    double without_metrics = 0;
    for (int cpus = 8; cpus <= 512; cpus *= 8) {
        without_metrics = fill(cpus, 0);
        measure(cpus, NULL, BY_CPU);
        measure(cpus, NULL, BY_SOCKET);
        measure(cpus, "snapshot", BY_CPU);
        measure(cpus, "intervals", BY_CPU);
        measure(cpus, "intervals", BY_GLOBAL);
        rig_tear_down();
    }
    printf("With %d metrics:\n", METRICS);
    printf("      that is %.2fx, and the target is 1.5x at most\n", fill(512, METRICS) / without_metrics);
    measure(512, NULL, BY_CPU);
    measure(512, NULL, BY_SOCKET);
    measure(512, "snapshot", BY_CPU);
    rig_tear_down();
    return 0;
}
