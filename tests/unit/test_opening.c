/* What opens, what drops out and why, and what is opened again. */
#include "testing.h"

TEST(an_event_that_does_not_fit_costs_itself_alone) {
    script.counters = 2;
    rig_start("[Group g]\nEvents=cs cycles instructions branches\n");
    assert_json(status_at("state"), "'counting'");
    assert_json(status_at("events branches cause"), "'group-too-large'");
    interval_of(10, 10, 1);
    assert_json(rows_of("snapshot", ""),
                "[{'coverage':1.0,'counts':{'cs':8,'cycles':8,'instructions':8},'metrics':{}}]");
}

TEST(a_group_that_would_never_run_sheds_events_and_gets_them_back) {
    script.free_counters = 1;
    rig_start("[Group g]\nEvents=cycles instructions\nCPUs=0\n");
    assert_json(status_at("events instructions cause"), "'never-runs'");
    interval_of(10, 10, 5);
    rig_tend(TEND_RETRY);
    assert_int_equal(script.open_count, 1);

    script.free_counters = 2;
    run_for(10, 10, 5);
    assert_true(counting_wants_retry(rig.counting));
    rig_tend(TEND_RETRY);
    assert_false(counting_wants_retry(rig.counting));
    interval_of(10, 10, 5);
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cycles':15,'instructions':5}");
}

TEST(a_group_that_starves_later_sheds_events) {
    rig_start("[Group g]\nEvents=cycles instructions\nCPUs=0\n");
    interval_of(1000, 1000, 5);
    script.free_counters = 1;
    interval_of(1000, 1000, 5);
    rig_tend(TEND_RETRY);
    interval_of(1000, 1000, 5);
    assert_json(at(rows_of("snapshot", ""), "0 counts"), "{'cycles':5}");
    assert_null(strstr(rig_metrics(BY_GLOBAL), "perf_instructions_total"));
}

TEST(the_descriptor_limit_drops_whole_events_from_the_end) {
    script.descriptor_limit = 20;
    rig_start("[Group g]\nEvents=cs faults migrations\n");
    assert_int_equal(script.open_count, 16);
    assert_json(status_at("events migrations cause"), "'descriptor-limit'");
    assert_contains(json_string_value(status_at("events migrations reason")), "needs 24 descriptors");
}

static void expect_refusal(Privileges privileges, const char *cause, const char *remedy) {
    script.refusal = EACCES;
    script.privileges = privileges;
    rig_start("[Group g]\nEvents=cs\n");
    assert_json(status_at("state"), "'failed'");
    assert_string_equal(json_string_value(status_at("cause")), cause);
    assert_contains(json_string_value(status_at("remedy")), remedy);
}

TEST(a_user_is_told_of_paranoid) {
    expect_refusal((Privileges){.paranoid = 2}, "paranoid", "CAP_PERFMON");
}

TEST(debians_level_asks_for_more_than_perfmon) {
    expect_refusal((Privileges){.paranoid = 3, .perfmon = true}, "paranoid", "CAP_SYS_ADMIN");
}

TEST(a_refusal_of_root_points_to_the_policy) {
    expect_refusal((Privileges){.paranoid = 2, .admin = true}, "capability", "seccomp");
}

TEST(counts_up_to_an_offline_are_kept_and_the_cpu_is_reopened) {
    rig_start("[Group g]\nEvents=cs faults\nCPUs=2-3\n");
    run_for(10, 10, 7);
    script_kill_cpu(3);
    rig_write_sysfs("0-2,4-7", "devices/system/cpu/online");
    interval_of(10, 10, 7);
    assert_json(at(rows_of("snapshot", "by=cpu"), "1"),
                "{'cpu':3,'coverage':0.5,'counts':{'cs':7,'faults':7},'metrics':{}}");
    interval_of(10, 10, 7);
    assert_json(rows_of("snapshot", "by=cpu"), "[{'cpu':2,'coverage':1.0,'counts':{'cs':7,'faults':7},'metrics':{}}]");
    assert_contains(rig_metrics(BY_CPU), "\nperf_page_faults_total{cpu=\"3\"} 7\n");

    rig_write_sysfs("0-7", "devices/system/cpu/online");
    rig_tend(0);
    interval_of(10, 10, 7);
    assert_contains(rig_metrics(BY_CPU), "\nperf_page_faults_total{cpu=\"3\"} 14\n");
}

TEST(a_lone_event_that_stands_still_is_reopened) {
    rig_start("[Group g]\nEvents=cs\nCPUs=1\n");
    interval_of(10, 10, 7);
    script_kill_cpu(1);
    interval_of(10, 10, 7);
    assert_json(rows_of("snapshot", ""), "[{'coverage':0.0,'counts':{},'metrics':{}}]");
    interval_of(10, 10, 7);
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cs':14}");
}

TEST(a_resume_reopens_every_cpu_and_is_marked) {
    rig_start("[Group g]\nEvents=cs\n");
    run_for(10, 10, 1);
    rig_tend(TEND_REOPEN);
    assert_int_equal(script.opens, 16);
    interval_of(10, 10, 1);
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cs':16}");
}

TEST(isolated_cpus_are_left_alone_unless_named) {
    rig_write_sysfs("2-3", "devices/system/cpu/isolated");
    rig_write_sysfs("7", "devices/system/cpu/nohz_full");
    rig_start("[Group g]\nEvents=cs\n[Group all]\nEvents=faults\nCPUs=all\n");
    assert_json(status_at("target"), "{'cpus':'0-1,4-6'}");
    assert_int_equal(script.open_count, 5 + 8);
}

TEST(each_core_type_gets_its_own_generic_events) {
    rig_write_sysfs("0-5", PMU_DIRECTORY "/cpu/cpus");
    rig_write_sysfs("10", PMU_DIRECTORY "/cpu_atom/type");
    rig_write_sysfs("6-7", PMU_DIRECTORY "/cpu_atom/cpus");
    rig_start("[Group g]\nEvents=instructions\n");
    assert_int_equal(script.open_count, 8);
    SCRIPT_FOREACH_OPEN(event)
        assert_int_equal(event->attr.config, event->cpu < 6 ? 0x400000001 : 0xa00000001);
}

static void add_thread(pid_t tid) {
    assert_true(VECTOR_PUSH(script.threads, tid));
}

static void make_process(void) {
    script.task_exists = true;
    script.task = (Task){.start_time = 1000, .process = 7};
    add_thread(7);
}

static void make_a_thread_twice(void) {
    if (script.threads.count < 3)
        add_thread(script.threads.items[script.threads.count - 1] + 1);
}

TEST(threads_made_during_the_open_are_counted_once) {
    make_process();
    script.after_open = make_a_thread_twice;
    rig_start("[Group g]\nEvents=cs\nProcess=7\n");
    assert_int_equal(script.open_count, 3);
    interval_of(10, 10, 1);
    assert_json(at(rows_of("summary", ""), "0 counts"), "{'cs':3}");
}

TEST(a_reused_id_is_not_the_target) {
    make_process();
    rig_start("[Group g]\nEvents=cs\nProcess=7\n");
    run_for(10, 10, 9);
    script.task.start_time++;
    assert_true(counting_check_tasks(rig.counting));
    rig_tend(TEND_RETRY);
    interval_of(10, 10, 9);
    assert_json(status_at("state"), "'exited'");
    assert_int_equal(script.open_count, 0);
    assert_contains(rig_metrics(BY_CPU), "\nperf_process_context_switches_total{group=\"g\"} 9\n");
}

TEST(an_old_kernel_counts_cpus_and_threads_and_refuses_a_process) {
    make_process();
    script.lacks_inherit_thread = true;
    rig_start("[Group g]\nEvents=cs\nProcess=7\n[Group t]\nEvents=cs\nThread=7\n[Group c]\nEvents=cs\n");
    assert_contains(json_string_value(status_at("remedy")), "Linux 5.13");
    assert_int_equal(script.open_count, 1 + 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(an_event_that_does_not_fit_costs_itself_alone),
        RIG_TEST(a_group_that_would_never_run_sheds_events_and_gets_them_back),
        RIG_TEST(a_group_that_starves_later_sheds_events),
        RIG_TEST(the_descriptor_limit_drops_whole_events_from_the_end),
        RIG_TEST(a_user_is_told_of_paranoid),
        RIG_TEST(debians_level_asks_for_more_than_perfmon),
        RIG_TEST(a_refusal_of_root_points_to_the_policy),
        RIG_TEST(counts_up_to_an_offline_are_kept_and_the_cpu_is_reopened),
        RIG_TEST(a_lone_event_that_stands_still_is_reopened),
        RIG_TEST(a_resume_reopens_every_cpu_and_is_marked),
        RIG_TEST(isolated_cpus_are_left_alone_unless_named),
        RIG_TEST(each_core_type_gets_its_own_generic_events),
        RIG_TEST(threads_made_during_the_open_are_counted_once),
        RIG_TEST(a_reused_id_is_not_the_target),
        RIG_TEST(an_old_kernel_counts_cpus_and_threads_and_refuses_a_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
