#include "rig.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/text.h"
#include "export/metrics.h"
#include "export/report.h"

#define WALL_ORIGIN_NS (1800000000 * NS_PER_SECOND)

#define MUST(condition) ((condition) ? (void)0 : ((void)fprintf(stderr, "rig: %s failed\n", #condition), abort()))

Rig rig;
static Scratch scratch;

void rig_write_sysfs(const char *text, const char *path_format, ...) {
    char relative[256], path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    (void)vsnprintf(relative, sizeof(relative), path_format, arguments);
    va_end(arguments);
    TEXT_FORMAT(path, "%s/%s", rig.sysfs, relative);

    for (char *slash = path + strlen(rig.sysfs); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    MUST(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

void rig_set_up(int sockets, int cores, int threads) {
    char text[32];
    int each = cores * threads;

    script_reset();
    rig = (Rig){.sysfs = "/tmp/perfstatd-sysfs-XXXXXX",
                .host = {.name = "rig", .cpu_vendor = "intel", .cpu_id = "GenuineIntel-6-8F"}};
    MUST(mkdtemp(rig.sysfs));
    TEXT_FORMAT(text, "0-%d", sockets * each - 1);
    rig_write_sysfs(text, "devices/system/cpu/online");
    for (int cpu = 0; cpu < sockets * each; cpu++) {
        TEXT_FORMAT(text, "%d", cpu / each);
        rig_write_sysfs(text, "devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
        TEXT_FORMAT(text, "%d", cpu % cores);
        rig_write_sysfs(text, "devices/system/cpu/cpu%d/topology/core_id", cpu);
    }
    for (int socket = 0; socket < sockets; socket++) {
        TEXT_FORMAT(text, "%d-%d", socket * each, (socket + 1) * each - 1);
        rig_write_sysfs(text, "devices/system/node/node%d/cpulist", socket);
    }
    rig_write_sysfs("4", PMU_DIRECTORY "/cpu/type");
    rig_write_sysfs("config:0-7,32-35", PMU_DIRECTORY "/cpu/format/event");
    rig_write_sysfs("config:8-15", PMU_DIRECTORY "/cpu/format/umask");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position) {
    (void)status, (void)type, (void)position;
    return remove(path);
}

void rig_tear_down(void) {
    scratch_clear(&scratch);
    counting_free(rig.counting);
    store_free(rig.backend.store);
    plan_clear(&rig.plan);
    settings_free(rig.settings);
    machine_free(rig.machine);
    buffer_clear(&rig.text);
    json_decref(rig.document);
    MUST(nftw(rig.sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    MUST(script.open_count == 0);
    script_reset();
    rig = (Rig){0};
    scratch = (Scratch){0};
}

void rig_read_machine(void) {
    machine_free(rig.machine);
    MUST(machine_new(rig.sysfs, (Tracepoints){kernel_find_tracepoint, kernel_list_tracepoints, NULL}, &rig.machine) ==
         0);
}

void rig_plan(const char *configuration, Strictness strictness) {
    Document document = {0};
    plan_clear(&rig.plan);
    settings_free(rig.settings);
    rig_read_machine();
    MUST(document_add_text(&document, "test.conf", configuration, strlen(configuration)) == 0);
    MUST(settings_new(&document, &rig.host, rig.machine, &rig.settings) == 0);
    MUST(plan_make(&rig.plan, rig.settings, rig.machine, strictness) == 0);
}

static Moment scripted_moment(void) {
    int64_t uptime_ns = script.now_ns + rig.suspended_ns;
    return (Moment){
        .wall_ns = WALL_ORIGIN_NS + uptime_ns + rig.stepped_ns - 1, .uptime_ns = uptime_ns, .awake_ns = script.now_ns};
}

static void publish(void) {
    CLEANUP(roster_unrefp) Roster *roster = roster_new();
    MUST(roster && counting_describe(rig.counting, &roster->groups) == 0);
    MUST(roster_take_plan(roster, &rig.plan, rig.machine) == 0);
    roster->paused = rig.paused;
    roster->max_series = (size_t)rig.settings->main.daemon.max_series;
    MUST(store_publish(rig.backend.store, roster, scripted_moment()) == 0);
}

static Usage no_usage(void *userdata) {
    (void)userdata;
    return (Usage){-1, -1, -1};
}

void rig_change(const char *configuration) {
    CLEANUP(history_clear) History history = {0};
    rig_plan(configuration, PLAN_STRICT);
    const DaemonValues *values = &rig.settings->main.daemon;
    MUST(rig.plan.faults.count == 0 && history_init(&history, (size_t)values->history_bytes, values->history_ns) == 0);
    MUST(counting_prepare(rig.counting, &rig.plan, rig.machine, rig.paused ? TEND_PAUSED : 0) == 0);
    counting_commit(rig.counting);
    store_replace_history(rig.backend.store, &history);
    publish();
}

void rig_start(const char *configuration) {
    rig.backend = (Backend){.store = store_new(), .host = &rig.host, .measure_usage = no_usage};
    rig.counting = counting_new();
    MUST(rig.backend.store && rig.counting);
    rig_change(configuration);
    store_start(rig.backend.store, scripted_moment());
}

void rig_tend(unsigned flags) {
    rig_read_machine();
    MUST(counting_tend(rig.counting, rig.machine, flags | (rig.paused ? TEND_PAUSED : 0)) >= 0);
    publish();
}

void rig_read(void) {
    if (counting_read(rig.counting, READER_REQUEST))
        rig_tend(0);
}

void rig_end_interval(void) {
    bool changed = counting_read(rig.counting, READER_TIMER);
    store_end_interval(rig.backend.store, scripted_moment(), 0);
    if (changed)
        rig_tend(0);
}

const char *rig_metrics(RollUp by) {
    rig.text.size = 0;
    CLEANUP(roster_unrefp) Roster *roster = store_roster(rig.backend.store);
    MUST(metrics_write(&rig.text, &rig.backend, roster, &by, &scratch) == 0);
    return buffer_text(&rig.text);
}

const char *rig_report_text(const char *name, const char *query) {
    CLEANUP(report_clear) ReportRun run = {0};
    (void)report_init(&run, name, &rig.backend);
    char copy[256];
    Error error;
    TEXT_COPY(copy, query);
    for (char *rest = query[0] ? copy : NULL, *pair; (pair = strsep(&rest, "&"));)
        MUST(query_set_pair(&run.query, run.report->parameters, pair, &error) == 0);

    rig.text.size = 0;
    int r = report_begin(&run, &error) == 0 ? 1 : -1;
    while (r > 0)
        r = report_continue(&run, &rig.text);
    MUST(r == 0);
    return buffer_text(&rig.text);
}

json_t *rig_report(const char *name, const char *query) {
    json_decref(rig.document);
    rig.document = json_loads(rig_report_text(name, query), 0, NULL);
    MUST(rig.document);
    return rig.document;
}
