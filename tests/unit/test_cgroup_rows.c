/* How the rows of cgroups come and go, over more time than a test can wait. */
#include "common/clock.h"
#include "count/cgroup_rows.h"
#include "store/packing.h"
#include "testing.h"

static CgroupRows *rows;

static void start(const char *keys) {
    char configuration[256];
    TEXT_FORMAT(configuration, "[Group g]\nEvents=cs\n%s\n", keys);
    rig_plan(configuration, PLAN_STRICT);
    assert_non_null(rows = cgroup_rows_new(rig.plan.groups.items, &rig.machine->topology));
}

static int32_t enter(const char *path) {
    return cgroup_rows_enter(rows, path, &(bool){false});
}

static void count_and_end_interval(int32_t entry, uint64_t count) {
    uint8_t record[8192];
    cell_add(cgroup_rows_cells(rows, entry, 0), &(Cell){.count = count, .running_ns = 1, .enabled_ns = 1});
    assert_true(packing_bound(rows->totals) <= sizeof(record));
    packing_end_interval(rows->totals, record);
}

static uint64_t summary(void) {
    uint64_t sum = 0;
    for (size_t row = 0; row < rows->totals->keys.count; row++)
        sum += (uint64_t)(totals_cells(rows->totals, row, PLANE_NOW)->count -
                          totals_cells(rows->totals, row, PLANE_RESET)->count);
    return sum;
}

TEST(the_deepest_match_takes_a_path) {
    start("Cgroups=/ /a/* *.service");
    assert_int_equal(enter("/a/b/c"), enter("/a/b"));
    assert_int_not_equal(enter("/a/b/x.service/y"), enter("/a/b"));
    assert_int_equal(enter("/a"), enter("/"));
    assert_int_equal(enter("/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/too-deep.service"), enter("/"));
    assert_int_not_equal(enter("/"), ENTRY_OTHER);
}

TEST(a_row_lingers_and_then_leaves_its_counts_to_the_summary) {
    char path[CGROUP_PATH_MAX];
    int64_t now_ns = NS_PER_SECOND;
    start("Cgroups=/*\nMaxCgroups=1");
    for (uint64_t number = 1; number <= 20000; number++) {
        TEXT_FORMAT(path, "/%d", (int)number);
        int32_t entry = enter(path), id = rows->entries.items[entry].id;
        assert_int_equal(cgroup_rows_cells(rows, entry, 0)->count, 0);
        count_and_end_interval(entry, 3);
        cgroup_rows_expire(rows, now_ns);
        cgroup_rows_expire(rows, now_ns + LINGER_NS - 1);
        assert_int_equal(enter("/next"), ENTRY_NO_ROOM);
        cgroup_rows_expire(rows, now_ns += LINGER_NS);
        assert_int_equal(summary(), 3 * number);

        char remembered[CGROUP_PATH_MAX];
        totals_row_name(rows->totals, id, remembered);
        assert_string_equal(remembered, path);
    }
    assert_int_equal(cgroup_rows_cells(rows, ENTRY_OTHER, 0)->count, 0);
    assert_in_range(rows->totals->row_names.count, 1, 4200);
    assert_int_equal(rows->by_path.count, 0);
}

static int tear_down(void **state) {
    rows = cgroup_rows_free(rows);
    return tear_down_rig(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_deepest_match_takes_a_path, set_up_rig, tear_down),
        cmocka_unit_test_setup_teardown(a_row_lingers_and_then_leaves_its_counts_to_the_summary, set_up_rig, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
