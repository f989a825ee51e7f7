/* The history's bounds, time ranges, gaps, and the series cap. */
#include "testing.h"

static size_t intervals_in(const char *query) {
    return json_array_size(at(rig_report("intervals", query), "intervals"));
}

TEST(history_keeps_its_length_of_time) {
    rig_start("[Daemon]\nHistory=5s\n[Group g]\nEvents=cs\n");
    for (int i = 0; i < 20; i++)
        interval_of(1000, 1000, 1);
    assert_int_equal(intervals_in(""), 5);
    assert_json(at(rig.document, "intervals 0 start"), "1800000015.0");
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cs':160}");
}

TEST(history_stays_under_its_memory_and_survives_the_rings_turns) {
    rig_start("[Daemon]\nHistory=1d\nHistoryMemory=1M\n[Group g]\nEvents=cs faults\n");
    for (uint64_t i = 1; i <= 20000; i++)
        interval_of(10, 10, i);
    StoreFigures figures = store_figures(rig.backend.store);
    assert_in_range(figures.history_bytes, 1000000, 1 << 20);
    assert_int_equal(figures.history_intervals + figures.history_evicted, 20000);

    json_t *intervals = at(rig_report("intervals", ""), "intervals");
    assert_int_equal(json_array_size(intervals), figures.history_intervals);
    for (size_t i = 0; i < figures.history_intervals; i++)
        assert_int_equal(json_integer_value(at(json_array_get(intervals, i), "groups g rows 0 counts faults")),
                         8 * (figures.history_evicted + i + 1));
}

TEST(a_range_selects_the_intervals_that_overlap_it) {
    rig_start("[Group g]\nEvents=cs\nCPUs=0\n");
    for (uint64_t i = 1; i <= 5; i++)
        interval_of(1000, 1000, i);
    assert_int_equal(intervals_in("from=1800000001&to=1800000003"), 2);
    assert_int_equal(intervals_in("from=1800000000.5&to=1800000003.5"), 4);
    assert_int_equal(intervals_in("from=1800000005&pretty"), 0);
    assert_json(at(rows_of("summary", "from=1800000001&to=1800000003"), "0 counts"), "{'cs':5}");
    assert_json(at(rows_of("snapshot", "to=1800000003"), "0 counts"), "{'cs':3}");
    assert_json(rows_of("snapshot", "to=1700000000"), "[]");
}

static json_t *gaps_after(Moment *now, int64_t wall_s, int64_t uptime_s, int64_t awake_s, uint64_t missed_beats) {
    *now = (Moment){now->wall_ns + wall_s * NS_PER_SECOND, now->uptime_ns + uptime_s * NS_PER_SECOND,
                    now->awake_ns + awake_s * NS_PER_SECOND};
    store_end_interval(rig.backend.store, *now, missed_beats);
    return at(rig_report("snapshot", ""), "gaps");
}

TEST(gaps_are_marked) {
    Moment now = {1000 * NS_PER_SECOND, 0, 0};
    rig_start("[Group g]\nEvents=cs\n");
    store_start(rig.backend.store, now);
    assert_json(gaps_after(&now, 1, 1, 1, 0), "[]");
    assert_json(gaps_after(&now, 3, 3, 3, 2), "['late']");
    assert_json(gaps_after(&now, 60, 60, 1, 59), "['suspend']");
    assert_json(gaps_after(&now, -100, 1, 1, 0), "['clock-step']");
    assert_json(at(rig.document, "start"), "963.0");
    assert_int_equal(store_figures(rig.backend.store).late_intervals, 2);
}

TEST(the_series_cap_coarsens_the_roll_up) {
    rig_start("[Daemon]\nMaxSeries=8\n[Group g]\nEvents=cs faults\n");
    interval_of(10, 10, 1);
    assert_contains(rig_metrics(BY_CPU), "\nperf_page_faults_total{socket=\"1\"} 4\n");
    assert_contains(rig_metrics(BY_CPU), "\nperfstatd_series_dropped 12\n");
}

TEST(the_series_cap_at_last_leaves_events_out) {
    rig_start("[Daemon]\nMaxSeries=5\n[Group g]\nEvents=cs faults\n");
    interval_of(10, 10, 1);
    assert_contains(rig_metrics(BY_NODE), "\nperf_context_switches_total 8\n");
    assert_null(strstr(rig_metrics(BY_NODE), "faults"));
}

TEST(cores_are_told_apart_by_die_where_their_ids_repeat) {
    for (int cpu = 0; cpu < 8; cpu++)
        rig_write_sysfs(cpu % 4 < 2 ? "0" : "1", "devices/system/cpu/cpu%d/topology/die_id", cpu);
    rig_start("[Group g]\nEvents=cs\n");
    interval_of(10, 10, 1);
    assert_contains(rig_metrics(BY_CORE), "\nperf_context_switches_total{socket=\"1\",die=\"1\",core=\"0\"} 1\n");
}

TEST(a_reader_that_the_history_overtakes_is_told) {
    CLEANUP(frame_clear) Frame frame = {0};
    rig_start("[Daemon]\nHistory=1s\n[Group g]\nEvents=cs\n");
    interval_of(500, 500, 1);
    Cursor cursor = store_cursor(rig.backend.store);
    cursor.end = UINT64_MAX;
    assert_int_equal(store_next_interval(rig.backend.store, &cursor, RANGE_ALL, &frame), 1);
    for (int i = 0; i < 10; i++)
        interval_of(500, 500, 1);
    assert_int_equal(store_next_interval(rig.backend.store, &cursor, RANGE_ALL, &frame), 1);
    assert_int_equal(frame.span.gaps, GAP_SKIPPED);
    assert_int_equal(store_next_interval(rig.backend.store, &cursor, RANGE_ALL, &frame), 1);
    assert_int_equal(frame.span.gaps, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(history_keeps_its_length_of_time),
        RIG_TEST(history_stays_under_its_memory_and_survives_the_rings_turns),
        RIG_TEST(a_range_selects_the_intervals_that_overlap_it),
        RIG_TEST(gaps_are_marked),
        RIG_TEST(a_reader_that_the_history_overtakes_is_told),
        RIG_TEST(the_series_cap_coarsens_the_roll_up),
        RIG_TEST(the_series_cap_at_last_leaves_events_out),
        RIG_TEST(cores_are_told_apart_by_die_where_their_ids_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
