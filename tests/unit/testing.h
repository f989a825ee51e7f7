#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "common/text.h"
#include "rig.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Two sockets of two cores with two threads: CPUs 0 and 2 share a core. */
static inline int set_up_rig(__attribute__((unused)) void **state) {
    rig_set_up(2, 2, 2);
    return 0;
}

static inline int tear_down_rig(__attribute__((unused)) void **state) {
    rig_tear_down();
    return 0;
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_rig, tear_down_rig)

/* Follows a path such as "groups a rows 0". NULL if it leads nowhere. */
static inline json_t *at(json_t *value, const char *path) {
    char copy[256];
    TEXT_COPY(copy, path);
    for (char *rest = copy, *step; (step = strsep(&rest, " "));)
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10)) : json_object_get(value, step);
    return value;
}

/* Compares compact JSON text, in which ' stands for ". */
#define assert_json(value, expected)                                                              \
    do {                                                                                          \
        char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)); \
        assert_non_null(text);                                                                    \
        for (char *quote = text; (quote = strchr(quote, '"'));)                                   \
            *quote = '\'';                                                                        \
        assert_string_equal(text, expected);                                                      \
        free(text);                                                                               \
    } while (0)

#define assert_contains(text, part)                         \
    do {                                                    \
        const char *whole = (text);                         \
        if (!strstr(whole, part))                           \
            fail_msg("\"%s\" is not in:\n%s", part, whole); \
    } while (0)

/* Seeded, so that a failure repeats. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 16) % limit;
}

static inline void run_for(int64_t ms, int64_t running_ms, uint64_t count) {
    script_run(ms * NS_PER_MS, (uint64_t)(ms * NS_PER_MS), (uint64_t)(running_ms * NS_PER_MS), count);
}

static inline void interval_of(int64_t ms, int64_t running_ms, uint64_t count) {
    run_for(ms, running_ms, count);
    rig_end_interval();
}

/* The rows of the group named "g". */
static inline json_t *rows_of(const char *report, const char *query) {
    return at(rig_report(report, query), "groups g rows");
}

static inline json_t *status_at(const char *path) {
    return at(at(rig_report("status", ""), "groups g"), path);
}
