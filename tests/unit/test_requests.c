/* What samplers ask of each family of CPUs, against the rules by which its driver in Linux accepts an event. */
#include "sample/sampling.h"
#include "testing.h"

#define MODES (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)
#define TYPED_ANY (PERF_SAMPLE_BRANCH_ANY | MODES | PERF_SAMPLE_BRANCH_TYPE_SAVE)
#define IBS_TYPE 11
#define RETIRED_TAKEN_BRANCHES 0xc4

typedef const struct perf_event_attr Attr;

static Sampling sampling;
static SamplerStatusList statuses;

static bool is_software(Attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE;
}

/* x86_pmu_hw_config() and intel_pmu_setup_lbr_filter() */
static int skylake(Attr *attr, Attr *leader) {
    (void)leader;
    return is_software(attr) && attr->branch_sample_type ? EOPNOTSUPP : 0;
}

static int sandy_bridge(Attr *attr, Attr *leader) {
    return attr->precise_ip > 2 || attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK ? EOPNOTSUPP
                                                                                            : skylake(attr, leader);
}

/* perf_copy_attr() refuses bits that it does not know. */
static int before_branch_types(Attr *attr, Attr *leader) {
    return attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE ? EINVAL : sandy_bridge(attr, leader);
}

static int virtual_pmu(Attr *attr, Attr *leader) {
    (void)leader;
    return attr->precise_ip || attr->branch_sample_type ? EOPNOTSUPP : 0;
}

static int without_interrupts(Attr *attr, Attr *leader) {
    return is_software(attr) ? virtual_pmu(attr, leader) : EOPNOTSUPP;
}

static int beside_intel_pt(Attr *attr, Attr *leader) {
    (void)leader;
    return attr->branch_sample_type ? EBUSY : 0;
}

/* amd_pmu_hw_config() hands a precise event to IBS, which has no branch stack. amd_pmu_lbr_setup_filter() */
static int zen4(Attr *attr, Attr *leader) {
    (void)leader;
    if (attr->precise_ip > 2 || (attr->precise_ip && attr->branch_sample_type))
        return EOPNOTSUPP;
    return attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK ? EOPNOTSUPP : 0;
}

/* amd_brs_hw_config() and amd_brs_setup_filter() */
static int zen3(Attr *attr, Attr *leader) {
    if (!attr->branch_sample_type || attr->precise_ip)
        return zen4(attr, leader);
    bool is_plain = (attr->branch_sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL) == PERF_SAMPLE_BRANCH_ANY;
    return attr->config == RETIRED_TAKEN_BRANCHES && !attr->freq && attr->sample_period > 16 && is_plain ? 0 : EINVAL;
}

/* brbe_branch_attr_valid() */
static int brbe(Attr *attr, Attr *leader) {
    const uint64_t refused = PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX |
                             PERF_SAMPLE_BRANCH_CALL_STACK;
    (void)leader;
    return attr->branch_sample_type & refused || attr->exclude_host ? EOPNOTSUPP : 0;
}

static bool is_load_latency(Attr *attr) {
    return attr->type != PERF_TYPE_SOFTWARE && (attr->config == 0x1cd || attr->config == 0x5d0);
}

/* x86_pmu_hw_config(). Without precision there is no PEBS record, and so no latency. */
static int nehalem(Attr *attr, Attr *leader) {
    (void)leader;
    return attr->precise_ip > 1 ? EOPNOTSUPP : attr->precise_ip && !attr->sample_period ? EINVAL : 0;
}

/* intel_pmu_hw_config() */
static int sapphire_rapids(Attr *attr, Attr *leader) {
    bool needs_leader = attr->config == 0x1cd && attr->sample_type & PERF_SAMPLE_DATA_SRC;
    return needs_leader && (!leader || leader->config != 0x8203) ? ENODATA
           : attr->precise_ip && !attr->sample_period            ? EINVAL
                                                                 : 0;
}

/* perf_ibs_init() */
static int ibs(Attr *attr, Attr *leader) {
    bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_guest ||
                    attr->exclude_host || attr->exclude_idle;
    (void)leader;
    return attr->type == IBS_TYPE && (excludes || attr->config || (!attr->freq && attr->sample_period % 16)) ? EINVAL
                                                                                                             : 0;
}

static void take_rings(void *userdata, RingList *rings, bool gap) {
    (void)userdata, (void)rings, (void)gap;
}

static void stop(void) {
    sampler_status_list_clear(&statuses);
    sampling_clear(&sampling);
}

static const SamplerStatus *start(int (*judge)(Attr *, Attr *), const char *keys) {
    char configuration[256];
    stop();
    TEXT_FORMAT(configuration, "[Sampler s]\n%s\n", keys);
    script.judge = judge;
    script.privileges.max_sample_rate = 100000;
    rig_plan(configuration, PLAN_STRICT);
    assert_int_equal(rig.plan.faults.count, 0);
    assert_int_equal(sampling_prepare(&sampling, &rig.plan, rig.machine, 0), 0);
    sampling_commit(&sampling, take_rings, NULL);
    assert_int_equal(sampling_describe(&sampling, false, &statuses), 0);
    return statuses.items;
}

static void assert_obtained(const SamplerStatus *status, unsigned precision, uint64_t branches) {
    assert_int_equal(status->state, STATE_COUNTING);
    assert_int_equal(status->attr.precise_ip, precision);
    assert_int_equal(status->attr.branch_sample_type, branches);
    assert_int_equal((status->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0, branches != 0);
    assert_int_equal(status->attr.use_clockid, 0);
}

TEST(intel_gives_types_and_cycles_at_the_best_precision) {
    assert_obtained(start(skylake, "Branches=any"), 3, TYPED_ANY);
    assert_obtained(start(sandy_bridge, "Branches=any"), 2, TYPED_ANY);
    assert_obtained(start(skylake, "Event=cycles:up\nBranches=call,indirect"), 1,
                    PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_IND_JUMP |
                        PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_TYPE_SAVE);
    assert_obtained(start(skylake, "Branches=kernel"), 3, TYPED_ANY & ~PERF_SAMPLE_BRANCH_USER);
    assert_obtained(start(skylake, "Branches=call-stack"), 3,
                    PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_NO_FLAGS |
                        PERF_SAMPLE_BRANCH_NO_CYCLES);
}

TEST(amd_gives_up_precision_for_branches) {
    assert_obtained(start(zen4, "Branches=any"), 0, TYPED_ANY);
    assert_obtained(start(zen4, "Event=cycles"), 2, 0);
}

TEST(zen3_gets_its_own_event_and_a_fixed_period) {
    rig_write_sysfs("event=0xc4", PMU_DIRECTORY "/cpu/events/branch-brs");
    assert_obtained(start(zen3, "Branches=any"), 0, PERF_SAMPLE_BRANCH_ANY | MODES);
    assert_obtained(start(zen3, "Event=cycles\nBranches=any"), 2, 0);
    assert_contains(statuses.items->lacks_branches.remedy, "Zen 3");
}

TEST(arm_gives_types_and_no_call_stack) {
    assert_obtained(start(brbe, "Branches=any"), 3, TYPED_ANY);
    assert_obtained(start(brbe, "Branches=call-stack"), 3, 0);
    assert_contains(statuses.items->lacks_branches.reason, "Haswell");
}

TEST(one_feature_after_another_is_given_up) {
    assert_obtained(start(before_branch_types, "Branches=any"), 2, PERF_SAMPLE_BRANCH_ANY | MODES);
    assert_int_equal(statuses.items->lacks_branches.cause, CAUSE_NONE);
    assert_obtained(start(beside_intel_pt, "Branches=any"), 3, 0);
    assert_int_equal(statuses.items->lacks_branches.cause, CAUSE_BUSY);
    assert_obtained(start(virtual_pmu, "Branches=any"), 0, 0);
    assert_contains(statuses.items->lacks_branches.reason, "Intel LBR");
    assert_obtained(start(without_interrupts, "Branches=any"), 0, 0);
    assert_string_equal(statuses.items->track->event, "cpu-clock");
    assert_int_equal(start(virtual_pmu, "Event=instructions:pp")->state, STATE_FAILED);
    assert_contains(statuses.items->problem.reason, "precisely");
}

TEST(the_later_of_two_filters_has_the_records) {
    assert_obtained(start(skylake, "Branches=any\n[Sampler later]\nBranches=call-stack"), 3, 0);
    assert_contains(statuses.items->lacks_branches.reason, "sampler later");
    assert_true(statuses.items[1].attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    assert_obtained(start(skylake, "Branches=any\n[Sampler later]\nBranches=any user kernel"), 3, TYPED_ANY);
    assert_obtained(start(skylake, "Branches=any\nCPUs=0\n[Sampler later]\nBranches=call\nCPUs=1"), 3, TYPED_ANY);
}

static void give_pebs(const char *pmu, const char *loads, const char *stores) {
    rig_write_sysfs("config:0-7", PMU_DIRECTORY "/%s/format/event", pmu);
    rig_write_sysfs("config:8-15", PMU_DIRECTORY "/%s/format/umask", pmu);
    rig_write_sysfs("config1:0-15", PMU_DIRECTORY "/%s/format/ldlat", pmu);
    rig_write_sysfs(loads, PMU_DIRECTORY "/%s/events/mem-loads", pmu);
    if (stores)
        rig_write_sysfs(stores, PMU_DIRECTORY "/%s/events/mem-stores", pmu);
}

static size_t count_open(uint32_t type, uint64_t config) {
    size_t count = 0;
    SCRIPT_FOREACH_OPEN(event)
        count += event->attr.type == type && event->attr.config == config;
    return count;
}

/* intel_pmu_large_pebs_flags() */
static void assert_large_pebs(Attr *attr) {
    const uint64_t allowed = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_TIME |
                             PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
    assert_int_equal(attr->sample_type, allowed);
    assert_false(attr->freq || attr->use_clockid || (attr->wakeup_events && !attr->watermark));
}

TEST(skylake_samples_loads_above_the_threshold_and_stores) {
    give_pebs("cpu", "event=0xcd,umask=0x1,ldlat=3", "event=0xd0,umask=0x82");
    assert_obtained(start(skylake, "Memory=both\nMinLatency=64\nPeriod=1009"), 2, 0);
    assert_large_pebs(&statuses.items->attr);
    assert_int_equal(count_open(4, 0x1cd), 8);
    assert_int_equal(count_open(4, 0x82d0), 8);
    SCRIPT_FOREACH_OPEN(event) {
        assert_int_equal(event->attr.config1, is_load_latency(&event->attr) ? 64 : 0);
        assert_int_equal(event->attr.sample_period, is_software(&event->attr)       ? 0
                                                    : is_load_latency(&event->attr) ? 1009
                                                                                    : 100901);
        assert_int_equal(event->attr.mmap_data, is_software(&event->attr));
    }
}

TEST(nehalem_has_less_precision_and_no_stores) {
    give_pebs("cpu", "event=0x0b,umask=0x10,ldlat=3", NULL);
    assert_obtained(start(nehalem, "Memory=loads"), 1, 0);
    assert_int_equal(statuses.items->attr.config, 0x100b);
    assert_int_equal(statuses.items->track->min_latency, 30);
    assert_contains(start(nehalem, "Memory=stores")->problem.reason, "no sampling of stores");
    assert_int_equal(start(virtual_pmu, "Memory=loads")->state, STATE_FAILED);
}

TEST(alder_lake_has_a_leader_on_its_big_cores_alone) {
    rig_write_sysfs("0-5", PMU_DIRECTORY "/cpu/cpus");
    rig_write_sysfs("event=0x03,umask=0x82", PMU_DIRECTORY "/cpu/events/mem-loads-aux");
    give_pebs("cpu", "event=0xcd,umask=0x1,ldlat=3", "event=0xcd,umask=0x2");
    rig_write_sysfs("10", PMU_DIRECTORY "/cpu_atom/type");
    rig_write_sysfs("6-7", PMU_DIRECTORY "/cpu_atom/cpus");
    give_pebs("cpu_atom", "event=0xd0,umask=0x5,ldlat=3", "event=0xd0,umask=0x6");
    assert_obtained(start(sapphire_rapids, "Memory=both"), 2, 0);
    assert_large_pebs(&statuses.items->attr);
    assert_int_equal(count_open(4, 0x8203) + count_open(4, 0x1cd) + count_open(4, 0x2cd), 3 * 6);
    assert_int_equal(count_open(10, 0x5d0) + count_open(10, 0x6d0), 2 * 2);
    SCRIPT_FOREACH_OPEN(event) {
        assert_true(is_software(&event->attr) || (event->attr.type == 10) == (event->cpu >= 6));
        assert_true(script.events.items[event->leader].enabled);
    }
    stop();
    assert_int_equal(script.open_count, 0);
}

TEST(amd_samples_with_ibs) {
    rig_write_sysfs("11", PMU_DIRECTORY "/ibs_op/type");
    assert_obtained(start(ibs, "Memory=loads\nPeriod=100003"), 0, 0);
    assert_int_equal(statuses.items->attr.type, IBS_TYPE);
    assert_int_equal(statuses.items->attr.sample_period, 100016);
    assert_string_equal(track_latency_kind(statuses.items->track), "l1_miss");
}

TEST(arm_spe_is_named) {
    rig_write_sysfs("8", PMU_DIRECTORY "/arm_spe_0/type");
    assert_contains(start(brbe, "Memory=loads")->problem.reason, "SPE is not supported");
}

static int tear_down(void **state) {
    stop();
    return tear_down_rig(state);
}

#define SAMPLER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_rig, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        SAMPLER_TEST(intel_gives_types_and_cycles_at_the_best_precision),
        SAMPLER_TEST(amd_gives_up_precision_for_branches),
        SAMPLER_TEST(zen3_gets_its_own_event_and_a_fixed_period),
        SAMPLER_TEST(arm_gives_types_and_no_call_stack),
        SAMPLER_TEST(one_feature_after_another_is_given_up),
        SAMPLER_TEST(the_later_of_two_filters_has_the_records),
        SAMPLER_TEST(skylake_samples_loads_above_the_threshold_and_stores),
        SAMPLER_TEST(nehalem_has_less_precision_and_no_stores),
        SAMPLER_TEST(alder_lake_has_a_leader_on_its_big_cores_alone),
        SAMPLER_TEST(amd_samples_with_ibs),
        SAMPLER_TEST(arm_spe_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
