/* From the kernel's readings to totals, intervals and roll-ups. */
#include "testing.h"

#define ONE_CPU "[Group g]\nEvents=cycles\nCPUs=0\n"

TEST(each_read_scales_its_own_increase) {
    rig_start(ONE_CPU);
    interval_of(10, 10, 100);
    assert_json(rows_of("snapshot", ""), "[{'coverage':1.0,'counts':{'cycles':100},'metrics':{}}]");
    interval_of(10, 5, 300);
    assert_json(rows_of("snapshot", ""), "[{'coverage':0.5,'counts':{'cycles':600},'metrics':{}}]");
    /* The lifetime ratio would give 533. */
    assert_json(rows_of("summary", ""), "[{'coverage':0.75,'counts':{'cycles':700},'metrics':{}}]");
}

TEST(scaling_does_not_overflow) {
    rig_start(ONE_CPU);
    interval_of(3600000, 900000, BIT(50));
    assert_int_equal(json_integer_value(at(rows_of("summary", ""), "0 counts cycles")), BIT(52));
}

TEST(a_wrap_of_the_kernels_value_loses_nothing) {
    rig_start(ONE_CPU);
    for (int i = 0; i < 5; i++)
        interval_of(10, 10, BIT(62) + 1);
    assert_int_equal(json_integer_value(at(rows_of("snapshot", ""), "0 counts cycles")), BIT(62) + 1);
    assert_contains(rig_metrics(BY_GLOBAL), "\nperf_cycles_total 23058430092136939525\n");
    assert_json(at(rows_of("summary", ""), "0 counts cycles"), "2.30584300921369e19");
}

TEST(a_value_that_steps_back_adds_nothing_until_it_is_past) {
    rig_start(ONE_CPU);
    interval_of(10, 10, 100);
    interval_of(10, 10, (uint64_t)-7);
    assert_json(at(rows_of("snapshot", ""), "0 counts"), "{'cycles':0}");
    interval_of(10, 10, 10);
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cycles':103}");
}

TEST(a_span_without_a_turn_is_absent_and_scaled_later) {
    rig_start(ONE_CPU);
    interval_of(10, 0, 0);
    assert_json(rows_of("snapshot", ""), "[{'coverage':0.0,'counts':{},'metrics':{}}]");
    assert_null(strstr(rig_metrics(BY_GLOBAL), "perf_cycles_total"));
    interval_of(10, 5, 50);
    assert_json(at(rows_of("snapshot", ""), "0 counts"), "{'cycles':200}");
    assert_json(rows_of("summary", ""), "[{'coverage':0.25,'counts':{'cycles':200},'metrics':{}}]");
}

TEST(a_starved_group_leaves_the_metrics_and_returns) {
    rig_start(ONE_CPU);
    interval_of(1000, 1000, 1000);
    interval_of(1000, 0, 0);
    assert_json(status_at("state"), "'starved'");
    assert_json(status_at("cause"), "'never-runs'");
    assert_null(strstr(rig_metrics(BY_GLOBAL), "perf_cycles_total"));
    assert_contains(rig_metrics(BY_GLOBAL), "perf_event_enabled_seconds_total{event=\"cycles\"} 2\n");
    interval_of(1000, 1000, 1000);
    assert_json(status_at("state"), "'counting'");
    assert_contains(rig_metrics(BY_GLOBAL), "\nperf_cycles_total 3000\n");
}

TEST(a_pinned_group_in_error_loses_coverage_and_is_never_scaled) {
    rig_start(ONE_CPU "Pinned=yes\n");
    interval_of(1000, 1000, 100);
    script.free_counters = 0;
    interval_of(1000, 1000, 100);
    assert_json(rows_of("snapshot", ""), "[{'coverage':0.0,'counts':{},'metrics':{}}]");
    assert_json(status_at("state"), "'starved'");
    script.free_counters = 1;
    interval_of(1000, 1000, 100); /* its read enables the group again */
    interval_of(1000, 1000, 100);
    assert_json(status_at("state"), "'counting'");
    assert_json(rows_of("summary", ""), "[{'coverage':0.5,'counts':{'cycles':200},'metrics':{}}]");
}

TEST(an_idle_task_is_a_true_zero) {
    script.task_exists = true;
    rig_start("[Group g]\nEvents=cycles\nThread=7\n");
    script_run(NS_PER_SECOND, 0, 0, 0);
    rig_end_interval();
    assert_json(rows_of("snapshot", ""), "[{'thread':7,'coverage':1.0,'counts':{'cycles':0},'metrics':{}}]");
    assert_contains(rig_metrics(BY_CPU), "\nperf_process_cycles_total{group=\"g\"} 0\n");
    script_run(NS_PER_SECOND, 100, 50, 20);
    rig_end_interval();
    assert_json(rows_of("snapshot", "by=cpu"), "[{'thread':7,'coverage':0.5,'counts':{'cycles':40},'metrics':{}}]");
}

static void add_energy_pmu(const char *cpumask) {
    rig_write_sysfs("11", PMU_DIRECTORY "/power/type");
    rig_write_sysfs(cpumask, PMU_DIRECTORY "/power/cpumask");
    rig_write_sysfs("config:0-7", PMU_DIRECTORY "/power/format/event");
    rig_write_sysfs("event=0x02", PMU_DIRECTORY "/power/events/energy-pkg");
    rig_write_sysfs("0.25", PMU_DIRECTORY "/power/events/energy-pkg.scale");
    rig_write_sysfs("Joules", PMU_DIRECTORY "/power/events/energy-pkg.unit");
}

TEST(a_cpumask_event_counts_once_a_package_and_follows_its_mask) {
    add_energy_pmu("0,4");
    rig_start("[Group g]\nEvents=power/energy-pkg/ cs\n");
    interval_of(1000, 1000, 10);
    assert_json(rows_of("snapshot", ""), "[{'coverage':1.0,'counts':{'power/energy-pkg/':20,'cs':80},"
                                         "'scaled':{'power/energy-pkg/':5.0},'metrics':{}}]");
    assert_json(at(rig.document, "units"), "{'power/energy-pkg/':{'unit':'Joules','scale':0.25}}");
    assert_json(at(rows_of("snapshot", "by=cpu"), "9 socket"), "1");

    run_for(10, 10, 100);
    rig_read();
    assert_contains(rig_metrics(BY_CPU), "\nperf_power_energy_pkg_joules_total{socket=\"1\"} 2.5\n");

    add_energy_pmu("0,5");
    rig_tend(TEND_HOTPLUG);
    interval_of(1000, 1000, 10);
    assert_contains(rig_metrics(BY_CPU), "\nperf_power_energy_pkg_joules_total{socket=\"1\"} 30\n");
}

TEST(a_per_package_event_opens_on_one_cpu_of_each_package) {
    rig_write_sysfs("event=0x1", PMU_DIRECTORY "/cpu/events/shared");
    rig_write_sysfs("1", PMU_DIRECTORY "/cpu/events/shared.per-pkg");
    rig_start("[Group g]\nEvents=cpu/shared/\nCPUs=1-7\n");
    assert_int_equal(script.open_count, 2);
    interval_of(10, 10, 5);
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cpu/shared/':10}");
    assert_json(at(rows_of("summary", "by=node"), "1"),
                "{'node':1,'coverage':1.0,'counts':{'cpu/shared/':5},'metrics':{}}");
}

TEST(a_snapshot_event_is_a_level) {
    rig_write_sysfs("event=0x1", PMU_DIRECTORY "/cpu/events/occupancy");
    rig_write_sysfs("1", PMU_DIRECTORY "/cpu/events/occupancy.snapshot");
    rig_start("[Group g]\nEvents=cpu/occupancy/\nCPUs=0-1\n");
    interval_of(10, 10, 50);
    interval_of(10, 5, (uint64_t)-20);
    assert_json(at(rows_of("snapshot", ""), "0 counts"), "{'cpu/occupancy/':60}");
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cpu/occupancy/':60}");
    assert_json(at(rows_of("summary", "from=0"), "0 counts"), "{'cpu/occupancy/':60}");
    assert_contains(rig_metrics(BY_GLOBAL), "# TYPE perf_cpu_occupancy gauge\nperf_cpu_occupancy 60\n");
}

TEST(a_family_counts_each_cpu_once_and_does_not_jump_when_its_feed_changes) {
    rig_start("[Group g]\nEvents=cs cycles\nCPUs=0-1\n[Group other]\nEvents=context-switches\nCPUs=1-2\n");
    interval_of(1000, 1000, 10);
    assert_contains(rig_metrics(BY_GLOBAL), "\nperf_context_switches_total 30\n");
    script.free_counters = 0;
    interval_of(1000, 1000, 10);
    assert_contains(rig_metrics(BY_CPU), "\nperf_context_switches_total{cpu=\"1\"} 10\n");
    interval_of(1000, 1000, 10);
    assert_contains(rig_metrics(BY_CPU), "\nperf_context_switches_total{cpu=\"1\"} 20\n");
}

static json_int_t sum_rows(json_t *rows) {
    json_int_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += json_integer_value(at(json_array_get(rows, i), "counts instructions"));
    return sum;
}

TEST(intervals_and_roll_ups_sum_to_the_summary_on_any_schedule) {
    uint64_t seed = 1;
    json_int_t last = 0;
    rig_start("[Group g]\nEvents=cycles instructions cs\n");
    for (int step = 0; step < 600; step++) {
        int64_t ms = 1 + (int64_t)random_below(&seed, 900), running_ms = (int64_t)random_below(&seed, 4) * ms / 3;
        run_for(ms, running_ms, running_ms ? random_below(&seed, BIT(36)) : 0);
        if (random_below(&seed, 20) == 0)
            script_kill_cpu((int)random_below(&seed, 8));
        (random_below(&seed, 3) ? rig_read : rig_end_interval)();

        json_int_t total = sum_rows(rows_of("summary", ""));
        assert_true(total >= last);
        last = total;
    }

    for (RollUp by = BY_CPU; by <= BY_GLOBAL; by++) {
        char query[32];
        TEXT_FORMAT(query, "by=%s", roll_up_name(by));
        assert_int_equal(sum_rows(rows_of("summary", query)), last);
        json_t *intervals = at(rig_report("intervals", query), "intervals");
        json_int_t sum = 0;
        for (size_t i = 0; i < json_array_size(intervals); i++)
            sum += sum_rows(at(json_array_get(intervals, i), "groups g rows"));
        assert_int_equal(sum, last);
    }
    assert_true(last > 0);
    assert_int_equal(sum_rows(rows_of("summary", "from=0")), last);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_read_scales_its_own_increase),
        RIG_TEST(scaling_does_not_overflow),
        RIG_TEST(a_wrap_of_the_kernels_value_loses_nothing),
        RIG_TEST(a_value_that_steps_back_adds_nothing_until_it_is_past),
        RIG_TEST(a_span_without_a_turn_is_absent_and_scaled_later),
        RIG_TEST(a_starved_group_leaves_the_metrics_and_returns),
        RIG_TEST(a_pinned_group_in_error_loses_coverage_and_is_never_scaled),
        RIG_TEST(an_idle_task_is_a_true_zero),
        RIG_TEST(a_cpumask_event_counts_once_a_package_and_follows_its_mask),
        RIG_TEST(a_per_package_event_opens_on_one_cpu_of_each_package),
        RIG_TEST(a_snapshot_event_is_a_level),
        RIG_TEST(a_family_counts_each_cpu_once_and_does_not_jump_when_its_feed_changes),
        RIG_TEST(intervals_and_roll_ups_sum_to_the_summary_on_any_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
