/* Events, values and configuration text. */
#include "common/parse.h"
#include "pmu/family.h"
#include "testing.h"

static void add_aliases(void) {
    rig_write_sysfs("config1:0-15", PMU_DIRECTORY "/cpu/format/ldlat");
    rig_write_sysfs("event=0xcd,umask=0x1,ldlat=3", PMU_DIRECTORY "/cpu/events/mem-loads");
    rig_write_sysfs("event=0x1,umask=?", PMU_DIRECTORY "/cpu/events/needy");
    rig_write_sysfs("event=oops", PMU_DIRECTORY "/cpu/events/broken");
    rig_read_machine();
}

TEST(events_are_encoded_and_named) {
    static const struct {
        const char *text, *family;
        uint32_t type;
        uint64_t config, config1;
    } cases[] = {
        {"cpu-cycles", "perf_cycles_total", 0, 0, 0},
        {"CS:u", "perf_context_switches_user_total", 1, 3, 0},
        {"cpu-clock", "perf_cpu_clock_seconds_total", 1, 0, 0},
        {"LLC-load-misses:kpp", "perf_llc_load_misses_kernel_total", 3, 0x10002, 0},
        {"dTLB-stores", "perf_dtlb_stores_total", 3, 0x103, 0},
        {"r01C2", "perf_r1c2_total", 4, 0x1c2, 0},
        {"sched:sched_wakeup:k", "perf_sched_sched_wakeup_kernel_total", 2, 300, 0},
        {"cpu/event=0x1a0,umask=1/", "perf_cpu_event_0x1a0_umask_1_total", 4, 0x1000001a0, 0},
        {"cpu/ldlat=30,mem-loads,name=Slow.Loads/u", "perf_slow_loads_user_total", 4, 0x1cd, 30},
        {"mem-loads", "perf_cpu_mem_loads_total", 4, 0x1cd, 3},
        {"cpu/needy,umask=2/", "perf_cpu_needy_umask_2_total", 4, 0x201, 0},
        {"cpu/instructions/", "perf_cpu_instructions_total", 0, 1, 0},
        {"cycles/name=clocks/:k", "perf_clocks_kernel_total", 0, 0, 0},
    };
    add_aliases();
    for (size_t i = 0; i < ELEMENTS(cases); i++) {
        Event event;
        Error error;
        Family family;
        assert_int_equal(event_parse(rig.machine, cases[i].text, &event, &error), 0);
        family_of(&event.label, "perf", &family);
        assert_string_equal(family.name, cases[i].family);
        assert_int_equal(event.missing.cause, CAUSE_NONE);
        assert_int_equal(event.attr.type, cases[i].type);
        assert_int_equal(event.attr.config, cases[i].config);
        assert_int_equal(event.attr.config1, cases[i].config1);
    }
}

TEST(what_a_machine_lacks_is_told_from_a_misspelling) {
    static const struct {
        const char *text;
        bool misspelt;
    } cases[] = {
        {"sched:sched_wakup", true},  {"cpu/mem-laods/", true}, {"cpu/evnt=1/", true},  {"kvm:kvm_exit", false},
        {"power/energy-pkg/", false}, {"cpu2/event=1/", false}, {"cpu/broken/", false},
    };
    add_aliases();
    for (size_t i = 0; i < ELEMENTS(cases); i++) {
        Event event;
        Error error;
        assert_int_equal(event_parse(rig.machine, cases[i].text, &event, &error), 0);
        assert_int_equal(event.missing.cause, CAUSE_NOT_SUPPORTED);
        assert_int_equal(event.misspelt, cases[i].misspelt);
    }
}

TEST(faults_name_their_line_and_cause) {
    static const struct {
        const char *text, *message;
        unsigned line;
        bool fatal;
    } cases[] = {
        {"[Group g]\nEvents=cycels", "did you mean \"cycles\"?", 2, false},
        {"[Group g]\r\n\r\nEvnets=cs", "did you mean \"Events\"?", 3, false},
        {"[Group g]\nEvents=cs\nInterval=1s", "belongs in a [Daemon]", 3, false},
        {"[Group g]\nEvents=cpu/umask=256/", "has 8 bits", 2, false},
        {"[Group g]\nEvents=cpu/needy/", "needs a value for umask", 2, false},
        {"[Group g]\nEvents=cpu/event=1", "closing slash", 2, false},
        {"[Group g]\nEvents=cycles:x", "unknown modifier", 2, false},
        {"[Group g]\nEvents=cs context-switches", "share the name perf_context_switches_total", 2, false},
        {"[Group a]\nEvents=r1/name=x/\n[Group b]\nEvents=r2/name=X/", "share the name perf_x_total", 4, false},
        {"[Group g]\nEvents=cs/name=event_running_seconds/", "is taken", 2, false},
        {"[Group g]\nEvents=cs\nCPUs=3-1", "CPU list", 3, false},
        {"[Group g]\nEvents=cs\nCPUs=0\nThread=1", "one of CPUs=", 1, false},
        {"[Group g]\n", "no Events=", 1, false},
        {"[Gruop g]\nEvents=cs", "did you mean \"Group\"?", 1, false},
        {"[Group a-name-that-is-longer-than-inih-would-keep-of-a-heading]\nEvents=cs", "up to 40", 1, false},
        {"[Daemon]\nInterval=1ms", "10ms to 1h", 2, true},
        {"[Daemon]\nInterval 1s", "neither", 2, true},
        {"[Daemon]\nListen=example.org:80", "no IP address", 2, true},
        {"Interval=1s", "before any", 1, true},
    };
    add_aliases();
    for (size_t i = 0; i < ELEMENTS(cases); i++) {
        rig_plan(cases[i].text, PLAN_STRICT);
        assert_int_equal(rig.plan.faults.count, 1);
        assert_contains(rig.plan.faults.list.items[0].message, cases[i].message);
        assert_int_equal(rig.plan.faults.list.items[0].line, cases[i].line);
        assert_int_equal(rig.plan.faults.fatal, cases[i].fatal);
    }
}

TEST(files_as_people_save_them_mean_the_same) {
    static const char *const texts[] = {
        "[Group g]\nEvents=cs cpu/event=1,umask=2/ faults\n",
        "\ufeff[group g] ; why\r\n  EVENTS = \"cs, cpu/event=1,umask=2/,faults\"  # it's so\r\n",
        "[ Group\tg ]\rEvents=cs\revents='cpu/event=1, umask=2/' \"faults\" cs",
        "[Group g]\nEvents=cs \\\n# cycles \\\n cpu/event=1,umask=2/\\\nfaults\n",
        "[Group \"g\"]\nEvents=cycles\nEvents=\nEvents\u00a0=\u201ccs\u00a0cpu/event=1,umask=2/ faults\u201d\n",
    };
    for (size_t i = 0; i < ELEMENTS(texts); i++) {
        rig_plan(texts[i], PLAN_STRICT);
        assert_int_equal(rig.plan.faults.count, 0);
        const GroupPlan *group = rig.plan.groups.items;
        assert_string_equal(group->name, "g");
        assert_int_equal(group->events.count, 3);
        assert_string_equal(group->events.items[1].label.name, "cpu/event=1,umask=2/");
        assert_string_equal(group->events.items[2].label.name, "faults");
    }
}

TEST(a_line_of_any_length_is_whole) {
    for (int padding = 150; padding < 100000; padding += padding < 250 ? 1 : padding) {
        CLEANUP(buffer_clear) Buffer text = {0};
        buffer_addf(&text, "[Group g]\nEvents=%*scs%*sfaults\n", padding, "", padding, "");
        rig_plan(buffer_text(&text), PLAN_STRICT);
        assert_int_equal(rig.plan.faults.count, 0);
        assert_int_equal(rig.plan.groups.items[0].events.count, 2);
    }
}

TEST(conditions_choose_sections_and_daemon_blocks) {
    rig_plan("[Daemon]\nInterval=2s\n[Daemon]\nInterval=3s\nConditionCPU=amd\n"
             "[Group a]\nEvents=cs\nConditionCPU=AMD genuineintel-6-8?\n"
             "[Group b]\nEvents=not-for-this-cpu\nConditionCPU=!intel\n",
             PLAN_STRICT);
    assert_int_equal(rig.plan.faults.count, 0);
    assert_int_equal(rig.settings->main.daemon.interval_ns, 2 * NS_PER_SECOND);
    assert_int_equal(rig.plan.groups.items[0].events.count, 1);
    assert_int_equal(rig.plan.groups.items[1].left_out.cause, CAUSE_CONFIGURATION);
}

TEST(durations_and_sizes) {
    int64_t value = 0;
    assert_true(parse_duration("1min 30.5s", &value) == 0 && value == 90500 * NS_PER_MS);
    assert_true(parse_duration("0.25", &value) == 0 && value == 250 * NS_PER_MS);
    assert_true(parse_size("1.5 MiB", &value) == 0 && value == 3 << 19);
    for (const char *const *bad =
             (const char *const[]){"", "s", "-1s", "1,5s", "1.2.3s", "1 2", "5 parsecs", "99999999999d", NULL};
         *bad; bad++)
        assert_true(parse_duration(*bad, &value) < 0);
}

TEST(cpu_lists_survive_a_round_trip) {
    uint64_t seed = 2;
    for (int round = 0; round < 200; round++) {
        CpuMask mask = {0}, parsed = {0};
        CLEANUP(buffer_clear) Buffer text = {0};
        for (uint64_t count = random_below(&seed, 100); count > 0; count--)
            cpu_mask_set(&mask, (int)(round % 2 ? random_below(&seed, 130) : CPU_LIMIT - 1 - random_below(&seed, 70)));
        cpu_mask_format(&mask, &text);
        assert_int_equal(cpu_mask_parse(&parsed, buffer_text(&text)), 0);
        assert_memory_equal(&mask, &parsed, sizeof(mask));
    }
}

TEST(any_text_gives_a_plan_or_a_fault_with_a_message) {
    static const char *const pieces[] = {
        "[Group g]\n", "[Daemon]\n", "Events=", "CPUs=", "\n", "\r", "\\", " ", "#", "\"", "/", ",",    ":",        "=",
        "cpu",         "cs",         "event",   "name=", "u",  "r1", "0x", "9", "-", "[",  "]", "\xff", "mem-loads"};
    uint64_t seed = 3;
    size_t faulty = 0;
    add_aliases();
    for (int round = 0; round < 2000; round++) {
        CLEANUP(buffer_clear) Buffer text = {0};
        buffer_add_text(&text, "[Group g]\nEvents=");
        for (uint64_t count = random_below(&seed, 10); count > 0; count--)
            buffer_add_text(&text, pieces[random_below(&seed, ELEMENTS(pieces))]);
        rig_plan(buffer_text(&text), PLAN_STRICT);
        assert_true(rig.plan.groups.items[0].events.count > 0 || rig.plan.faults.count > 0);
        VECTOR_FOREACH(fault, rig.plan.faults.list)
            assert_true(fault->message[0] && fault->line > 0);
        faulty += rig.plan.faults.count > 0;
    }
    assert_in_range(faulty, 1, 1999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(events_are_encoded_and_named),
        RIG_TEST(what_a_machine_lacks_is_told_from_a_misspelling),
        RIG_TEST(faults_name_their_line_and_cause),
        RIG_TEST(files_as_people_save_them_mean_the_same),
        RIG_TEST(a_line_of_any_length_is_whole),
        RIG_TEST(conditions_choose_sections_and_daemon_blocks),
        RIG_TEST(durations_and_sizes),
        RIG_TEST(cpu_lists_survive_a_round_trip),
        RIG_TEST(any_text_gives_a_plan_or_a_fault_with_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
