/* Each preset's formulas, from known counts to answers that were worked out by hand. */
#include <math.h>

#include "count/calibration.h"
#include "testing.h"

#define HARDWARE(name) (PERF_COUNT_HW_##name | BIT(60))
#define SOFTWARE(name) (PERF_COUNT_SW_##name | BIT(61))
#define CACHE_MISSES(name) (PERF_COUNT_HW_CACHE_##name | 1 << 16 | BIT(62))

typedef struct Count {
    uint64_t code, count;
} Count;

typedef struct Known {
    const char *metric;
    double value; /* NaN for none */
} Known;

/* Takes "PATH=TEXT" with spaces between. */
static void describe(const char *pmu, const char *files) {
    char copy[1024];
    TEXT_COPY(copy, files);
    for (char *rest = copy, *text; (text = strsep(&rest, " "));) {
        const char *path = strsep(&text, "=");
        rig_write_sysfs(text, PMU_DIRECTORY "/%s/%s", pmu, path);
    }
}

static void start(const char *cpu, const char *presets) {
    char text[128];
    host_set_cpu(&rig.host, cpu);
    TEXT_FORMAT(text, "[Daemon]\nPresets=%s", presets);
    rig_start(text);
}

/* For two seconds, on each CPU or box. */
static void count(const Count *counts) {
    run_for(2000, 2000, 0);
    SCRIPT_FOREACH_OPEN(event) {
        uint32_t type = event->attr.type;
        uint64_t code = type == PERF_TYPE_HARDWARE   ? (uint32_t)event->attr.config | BIT(60)
                        : type == PERF_TYPE_SOFTWARE ? event->attr.config | BIT(61)
                        : type == PERF_TYPE_HW_CACHE ? event->attr.config | BIT(62)
                                                     : event->attr.config;
        for (const Count *known = counts; known->count; known++)
            event->value += known->code == code ? known->count : 0;
    }
    rig_end_interval();
}

static void expect(const char *query, const Known *answers) {
    json_t *groups = at(rig_report("snapshot", query), "groups"), *group;
    const char *name;
    for (; answers->metric; answers++) {
        const json_t *found = NULL;
        json_object_foreach(groups, name, group)
            found = found ? found : at(at(group, "rows 0 metrics"), answers->metric);
        if (isnan(answers->value) ? found != NULL : !found || fabs(json_real_value(found) / answers->value - 1) > 1e-9)
            fail_msg("%s is not %g in %s", answers->metric, answers->value, rig.text.data);
    }
}

#define COUNT(...) count((const Count[]){__VA_ARGS__, {0}})
#define EXPECT(query, ...) expect(query, (const Known[]){__VA_ARGS__, {0}})
#define LEVEL_1(retiring, bad, frontend, backend)                                                             \
    {"topdown_retiring", retiring}, {"topdown_bad_speculation", bad}, {"topdown_frontend_bound", frontend}, { \
        "topdown_backend_bound", backend                                                                      \
    }

static const char slots[] =
    "events/slots=umask=4 events/topdown-retiring=umask=0x80 events/topdown-bad-spec=umask=0x81 "
    "events/topdown-fe-bound=umask=0x82 events/topdown-be-bound=umask=0x83 events/topdown-heavy-ops=umask=0x84 "
    "events/topdown-br-mispredict=umask=0x85 events/topdown-fetch-lat=umask=0x86 events/topdown-mem-bound=umask=0x87";

TEST(generic_presets) {
    start("AuthenticAMD-25-11", "basic branch cache tlb scheduler");
    COUNT({HARDWARE(CPU_CYCLES), 4000000000}, {HARDWARE(INSTRUCTIONS), 6000000000}, {SOFTWARE(CPU_CLOCK), 2000000000},
          {HARDWARE(BRANCH_INSTRUCTIONS), 1200000000}, {HARDWARE(BRANCH_MISSES), 30000000},
          {HARDWARE(CACHE_REFERENCES), 60000000}, {HARDWARE(CACHE_MISSES), 12000000}, {CACHE_MISSES(L1D), 90000000},
          {CACHE_MISSES(L1I), 18000000}, {CACHE_MISSES(DTLB), 3000000}, {CACHE_MISSES(ITLB), 600000},
          {SOFTWARE(CONTEXT_SWITCHES), 400}, {SOFTWARE(CPU_MIGRATIONS), 10});
    EXPECT("", {"ipc", 1.5}, {"frequency_hertz", 2e9}, {"branch_mpki", 5}, {"branch_miss_ratio", 0.025},
           {"cache_mpki", 2}, {"cache_miss_ratio", 0.2}, {"l1d_mpki", 15}, {"l1i_mpki", 3}, {"dtlb_mpki", 0.5},
           {"itlb_mpki", 0.1}, {"migrations_per_switch", 0.025});
}

static int lead_with_slots(const struct perf_event_attr *attr, const struct perf_event_attr *leader) {
    return attr->config >= 0x8000 && (!leader || leader->config != 0x400) ? EINVAL : 0;
}

TEST(sapphire_rapids_has_two_levels_and_withholds_nonsense) {
    describe("cpu", slots);
    script.judge = lead_with_slots;
    start("GenuineIntel-6-8F", "basic topdown");
    assert_int_equal(rig.plan.groups.count, 1);
    COUNT({0x400, 1004}, {0x8000, 400}, {0x8100, 100}, {0x8200, 200}, {0x8300, 300}, {0x8400, 50}, {0x8500, 80},
          {0x8600, 150}, {0x8700, 180});
    EXPECT("by=cpu", LEVEL_1(0.4, 0.1, 0.2, 0.3), {"topdown_heavy_operations", 0.05},
           {"topdown_light_operations", 0.35}, {"topdown_branch_mispredicts", 0.08}, {"topdown_machine_clears", 0.02},
           {"topdown_fetch_latency", 0.15}, {"topdown_fetch_bandwidth", 0.05}, {"topdown_memory_bound", 0.18},
           {"topdown_core_bound", 0.12}, {"topdown_smt_contention", NAN});
    COUNT({0x400, 1000}, {0x8000, 400}, {0x8300, 300});
    EXPECT("", LEVEL_1(NAN, NAN, NAN, NAN), {"topdown_memory_bound", NAN});
    assert_contains(rig.text.data, "\"topdown_retiring\":\"the top-down shares do not sum to about 1,");
    assert_null(strstr(rig_metrics(BY_GLOBAL), "perf_metric_topdown"));
}

TEST(skylake_needs_whole_cores) {
    describe("cpu", "events/topdown-total-slots=event=0x3c events/topdown-total-slots.scale=2 "
                    "events/topdown-slots-issued=event=0xe events/topdown-slots-retired=event=0xc2 "
                    "events/topdown-fetch-bubbles=event=0x9c events/topdown-recovery-bubbles=event=0xd "
                    "events/topdown-recovery-bubbles.scale=2");
    start("GenuineIntel-6-55", "topdown");
    COUNT({0x3c, 500}, {0xe, 460}, {0xc2, 400}, {0x9c, 200}, {0xd, 20});
    EXPECT("by=core", LEVEL_1(0.4, 0.1, 0.2, 0.3));
    EXPECT("by=cpu", LEVEL_1(NAN, NAN, NAN, NAN));
    assert_contains(rig.text.data, "whole cores");
}

TEST(alder_lake_has_a_formula_and_a_label_for_each_core_type) {
    const char *formats = "format/event=config:0-7 format/umask=config:8-15";
    describe("cpu", "type=broken");
    describe("cpu_core", "type=4 cpus=0-3");
    describe("cpu_core", formats);
    describe("cpu_core", slots);
    describe("cpu_atom", formats);
    describe("cpu_atom", "type=10 cpus=4-7 events/topdown-retiring=event=0xc2 events/topdown-fe-bound=event=0x71 "
                         "events/topdown-be-bound=event=0x74");
    start("GenuineIntel-6-97", "topdown");
    COUNT({0x400, 1000}, {0x8000, 400}, {0x8100, 100}, {0x8200, 200}, {0x8300, 300}, {HARDWARE(CPU_CYCLES), 200},
          {0xc2, 250}, {0x71, 300}, {0x74, 400});
    EXPECT("group=preset-topdown-large-cores", LEVEL_1(0.4, 0.1, 0.2, 0.3));
    EXPECT("group=preset-topdown-small-cores", LEVEL_1(0.25, 0.05, 0.3, 0.4));
    assert_contains(rig_metrics(BY_SOCKET), "perf_slots_total{socket=\"0\",core_type=\"core\"} 4000\n");
    assert_contains(rig.text.data, "-small-cores\",socket=\"1\",core_type=\"atom\"} 0.25\n");
}

static void check_zen(const char *cpu, uint64_t cycles) {
    start(cpu, "topdown");
    COUNT({HARDWARE(CPU_CYCLES), cycles}, {0xc1, 720}, {0x7aa, 960}, {0x1000001a0, 480}, {0x100001ea0, 600});
    EXPECT("", LEVEL_1(0.3, 0.1, 0.2, 0.25), {"topdown_smt_contention", 0.15});
    COUNT({HARDWARE(CPU_CYCLES), cycles});
    EXPECT("", {"topdown_smt_contention", NAN});
}

TEST(zen_4_has_six_slots) {
    check_zen("AuthenticAMD-25-11", 400);
}

TEST(zen_5_has_eight) {
    check_zen("AuthenticAMD-26-2", 300);
}

static void start_neoverse(const char *cpu, const char *slots_file) {
    describe("cpu", "type=broken");
    describe("armv8_pmuv3_0", "type=8 cpus=0-7 format/event=config:0-15 events/br_mis_pred=event=0x10 "
                              "events/op_retired=event=0x3a events/op_spec=event=0x3b events/stall_slot=event=0x3f "
                              "events/stall_slot_backend=event=0x3d events/stall_slot_frontend=event=0x3e");
    describe("armv8_pmuv3_0", slots_file);
    start(cpu, "topdown");
}

TEST(neoverse_v1_moves_refills_out_of_the_frontend) {
    start_neoverse("arm-0x41-0xd40-r1p1", "caps/slots=0x00000008");
    COUNT({HARDWARE(CPU_CYCLES), 1000}, {0x3f, 4000}, {0x3e, 1600}, {0x3d, 2400}, {0x3a, 800}, {0x3b, 1000},
          {0x10, 10});
    EXPECT("", LEVEL_1(0.4, 0.14, 0.16, 0.3));
}

TEST(early_neoverse_n2_overcounts) {
    start_neoverse("arm-0x41-0xd49-r0p0", "caps/slots=0x00000005");
    COUNT({HARDWARE(CPU_CYCLES), 1000}, {0x3f, 3500}, {0x3e, 2000}, {0x3d, 1500}, {0x3a, 800}, {0x3b, 1000},
          {0x10, 10});
    EXPECT("", LEVEL_1(0.4, 0.14, 0.19, 0.27));
}

TEST(bandwidth_sums_the_boxes_of_a_socket) {
    const char *box = "cpumask=0,4 events/cas_count_read=config=0x304 events/cas_count_write=config=0xc04 "
                      "events/cas_count_read.scale=6.103515625e-5 events/cas_count_read.unit=MiB "
                      "events/cas_count_write.scale=6.103515625e-5 events/cas_count_write.unit=MiB";
    describe("uncore_imc_0", "type=20");
    describe("uncore_imc_0", box);
    describe("uncore_imc_1", "type=21");
    describe("uncore_imc_1", box);
    start("GenuineIntel-6-55", "memory-bandwidth");
    COUNT({0x304, 1000}, {0xc04, 250});
    EXPECT("", {"dram_read_bytes_per_second", 128000});
    EXPECT("by=socket", {"dram_read_bytes_per_second", 64000}, {"dram_write_bytes_per_second", 16000});
    EXPECT("by=pmu", {"dram_read_bytes_per_second", 32000});
    assert_contains(rig_metrics(BY_PMU), "perf_dram_read_bytes_total{socket=\"1\",pmu=\"uncore_imc_1\"} 64000\n");
}

TEST(bandwidth_on_zen) {
    describe("amd_umc_0", "type=20 cpumask=0 format/event=config:0-7 format/rdwrmask=config:8-9");
    start("AuthenticAMD-25-11", "memory-bandwidth");
    COUNT({0x10a, 1000}, {0x20a, 250});
    EXPECT("by=socket", {"dram_read_bytes_per_second", 32000}, {"dram_write_bytes_per_second", 8000});
}

TEST(energy_is_read_once_a_second_and_gives_watts) {
    describe("power", "type=30 cpumask=0,4 events/energy-pkg=config=2 events/energy-pkg.scale=0.5 "
                      "events/energy-pkg.unit=Joules");
    describe("msr", "type=31 events/aperf=config=0x11 events/mperf=config=0x12 events/tsc=config=0x13");
    start("GenuineIntel-6-55", "power");
    COUNT({2, 400}, {0x11, 1500}, {0x12, 1000}, {0x13, 4000000000}, {SOFTWARE(CPU_CLOCK), 2000000000});
    EXPECT("by=socket", {"package_watts", 100}, {"busy_frequency_hertz", 3e9});
    for (int i = 1; i <= 4; i++) {
        interval_of(250, 250, 30);
        EXPECT("by=socket", {"package_watts", i < 4 ? NAN : 60});
    }
}

TEST(a_pmu_that_counts_nothing_is_not_believed) {
    rig_read_machine();
    calibration_run(rig.machine);
    Event event;
    Error error;
    assert_int_equal(event_parse(rig.machine, "branches", &event, &error), 0);
    assert_int_equal(event.missing.cause, CAUSE_UNSOUND_PMU);
    assert_contains(event.missing.reason, "counted 0 instructions for a loop of 200000");
    assert_int_equal(event_parse(rig.machine, "page-faults", &event, &error), 0);
    assert_int_equal(event.missing.cause, CAUSE_NONE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(generic_presets),
        RIG_TEST(sapphire_rapids_has_two_levels_and_withholds_nonsense),
        RIG_TEST(skylake_needs_whole_cores),
        RIG_TEST(alder_lake_has_a_formula_and_a_label_for_each_core_type),
        RIG_TEST(zen_4_has_six_slots),
        RIG_TEST(zen_5_has_eight),
        RIG_TEST(neoverse_v1_moves_refills_out_of_the_frontend),
        RIG_TEST(early_neoverse_n2_overcounts),
        RIG_TEST(bandwidth_sums_the_boxes_of_a_socket),
        RIG_TEST(bandwidth_on_zen),
        RIG_TEST(energy_is_read_once_a_second_and_gives_watts),
        RIG_TEST(a_pmu_that_counts_nothing_is_not_believed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
