/* Seeded schedules of everything that disturbs counting. Each event occurs once a microsecond on every online CPU. */
#include <linux/perf_event.h>
#include <math.h>

#include "testing.h"

#define SCHEDULES 2000
#define STEPS 16
#define CPUS 4
#define STEADY                                                                        \
    "[Group g]\nEvents=cs faults\n[Group turns]\nEvents=cycles instructions\n[Group " \
    "task]\nEvents=migrations\nProcess=7\n"

typedef struct Simulation {
    uint64_t seed, schedule;
    unsigned offline;        /* a bit for each CPU */
    int64_t online_us[CPUS]; /* in this interval */
    bool was_paused, was_suspended, was_stepped;
    double totals[3];
} Simulation;

static const struct {
    const char *group, *event, *series;
} watched[] = {{"g", "cs", "\nperf_context_switches_total "},
               {"turns", "instructions", "\nperf_instructions_total "},
               {"task", "migrations", "\nperf_process_cpu_migrations_total{group=\"task\"} "}};

#define HOLDS(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("schedule %d: %s\n%s", (int)simulation->schedule, #condition, rig.text.data); \
    } while (0)

static json_int_t sum_of(json_t *report, size_t index) {
    json_t *rows = at(at(at(report, "groups"), watched[index].group), "rows");
    json_int_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += json_integer_value(at(at(json_array_get(rows, i), "counts"), watched[index].event));
    return sum;
}

static void pass_time(Simulation *simulation) {
    for (unsigned part = 0; part < 2; part++) {
        int64_t ms = 1 + (int64_t)random_below(&simulation->seed, 400);
        script.free_counters = random_below(&simulation->seed, 3) ? 64 : 0;
        run_for(ms, ms, (uint64_t)ms * 1000);
        for (int cpu = 0; cpu < CPUS; cpu++)
            simulation->online_us[cpu] += simulation->offline & BIT(cpu) ? 0 : ms * 1000;
    }
}

static bool has_gap(json_t *interval, const char *name) {
    json_t *gaps = at(interval, "gaps");
    for (size_t i = 0; i < json_array_size(gaps); i++)
        if (streq(json_string_value(json_array_get(gaps, i)), name))
            return true;
    return false;
}

static void end_interval(Simulation *simulation) {
    rig_end_interval();
    json_t *interval = rig_report("snapshot", "by=cpu&group=g"), *rows = at(interval, "groups g rows");
    HOLDS(has_gap(interval, "paused") == simulation->was_paused);
    HOLDS(has_gap(interval, "suspend") == simulation->was_suspended);
    HOLDS(has_gap(interval, "clock-step") == simulation->was_stepped);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        double online_us = (double)simulation->online_us[json_integer_value(at(row, "cpu"))];
        HOLDS(fabs(json_number_value(at(row, "coverage")) * online_us - json_number_value(at(row, "counts cs"))) < 100);
    }
    memset(simulation->online_us, 0, sizeof(simulation->online_us));
    simulation->was_suspended = simulation->was_stepped = false;
    simulation->was_paused = rig.paused;
}

static void plug(Simulation *simulation, int cpu) {
    char online[32] = "0";
    if ((simulation->offline ^= BIT(cpu)) & BIT(cpu))
        script_kill_cpu(cpu);
    for (int other = 1; other < CPUS; other++)
        if (!(simulation->offline & BIT(other)))
            memcpy(online + strlen(online), (char[]){',', (char)('0' + other)}, 2);
    rig_write_sysfs(online, "devices/system/cpu/online");
    rig_tend(TEND_HOTPLUG);
}

static void disturb(Simulation *simulation) {
    uint64_t *seed = &simulation->seed;
    switch (random_below(seed, 12)) {
    case 0:
        plug(simulation, 1 + (int)random_below(seed, CPUS - 1));
        break;
    case 1:
        rig.paused = !rig.paused;
        simulation->was_paused = true;
        rig_change(STEADY);
        break;
    case 2:
        rig_change(random_below(seed, 2) ? STEADY "[Group more]\nEvents=cs cycles\nCPUs=0-2\n" : STEADY);
        break;
    case 3:
        script.task_exists = script.task_exists && random_below(seed, 3);
        if (counting_check_tasks(rig.counting))
            rig_tend(0);
        break;
    case 4:
        rig.suspended_ns += NS_PER_MINUTE;
        simulation->was_suspended = true;
        end_interval(simulation);
        rig_tend(TEND_REOPEN);
        break;
    case 5:
        rig.stepped_ns += simulation->was_stepped ? 0 : random_below(seed, 2) ? NS_PER_MINUTE : -NS_PER_MINUTE;
        simulation->was_stepped = true;
        break;
    case 6:
    case 7:
        rig_read();
        break;
    default:
        end_interval(simulation);
    }
}

static void check_that_none_fell(Simulation *simulation) {
    const char *text = rig_metrics(BY_GLOBAL);
    for (size_t i = 0; i < ELEMENTS(watched); i++) {
        const char *line = strstr(text, watched[i].series);
        double total = line ? strtod(line + strlen(watched[i].series), NULL) : simulation->totals[i];
        HOLDS(total >= simulation->totals[i]);
        simulation->totals[i] = total;
    }
}

static json_int_t counted_by_kernel(uint64_t config) {
    json_int_t sum = 0;
    VECTOR_FOREACH(event, script.events)
        sum += event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config ? (json_int_t)event->value : 0;
    return sum;
}

static void check_sums(Simulation *simulation) {
    json_int_t sums[ELEMENTS(watched)];
    char query[32];
    json_t *summary = rig_report("summary", "");
    for (size_t i = 0; i < ELEMENTS(watched); i++)
        sums[i] = sum_of(summary, i);
    HOLDS(sums[0] == counted_by_kernel(PERF_COUNT_SW_PAGE_FAULTS));
    HOLDS(sums[1] <= sums[0]);
    HOLDS(sums[2] == counted_by_kernel(PERF_COUNT_SW_CPU_MIGRATIONS));

    TEXT_FORMAT(query, "by=%s", roll_up_name((RollUp)(simulation->schedule % ROLL_UP_COUNT)));
    summary = rig_report("summary", query);
    for (size_t i = 0; i < ELEMENTS(watched); i++)
        HOLDS(sum_of(summary, i) == sums[i]);
    json_t *intervals = at(rig_report("intervals", query), "intervals");
    for (size_t i = 0; i < ELEMENTS(watched); i++) {
        for (size_t number = 0; number < json_array_size(intervals); number++)
            sums[i] -= sum_of(json_array_get(intervals, number), i);
        HOLDS(sums[i] == 0);
    }
}

TEST(totals_gaps_and_sums_hold_on_any_schedule) {
    for (uint64_t schedule = 0; schedule < SCHEDULES; schedule++) {
        Simulation simulation = {.seed = schedule, .schedule = schedule};
        rig_set_up(2, 1, CPUS / 2);
        script.task_exists = true;
        script.task = (Task){.start_time = 1000, .process = 7};
        assert_true(VECTOR_PUSH(script.threads, 7));
        rig_start(STEADY);
        for (int step = 0; step < STEPS; step++) {
            pass_time(&simulation);
            disturb(&simulation);
            check_that_none_fell(&simulation);
        }
        pass_time(&simulation);
        end_interval(&simulation);
        check_sums(&simulation);
        rig_tear_down();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(totals_gaps_and_sums_hold_on_any_schedule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
