/* From an event in perf's spelling to its perf_event_attr. Opens no event. */
#pragma once

#include <linux/perf_event.h>

#include "common/error.h"
#include "pmu/machine.h"
#include "pmu/problem.h"

#define EVENT_TEXT_MAX 256
#define IBS_PMU "ibs_op"

/* What an event's counts are called and what they mean. */
typedef struct EventLabel {
    char name[EVENT_TEXT_MAX];           /* as configured, or its name= */
    char canonical[EVENT_TEXT_MAX + 16]; /* the same for every spelling, and with :u or :k */
    char unit[32];
    double scale;
    bool level; /* a present value, not a count */
} EventLabel;

typedef struct Encoding {
    uint32_t type;
    uint64_t config, config1;
} Encoding;

typedef struct Event {
    EventLabel label;
    struct perf_event_attr attr; /* type, configs, exclusions and precision alone */
    char pmu[PMU_NAME_MAX];      /* empty for an event that every core PMU has */
    PmuKind kind;
    Encoding by_core_type[CORE_TYPE_LIMIT]; /* of an alias on a hybrid CPU; all zero for any other event */
    bool on_every_box;                      /* `pmu` is the stem of their names */
    bool is_slots;                          /* Intel's, which must lead its group */
    bool per_package;
    bool user_only, kernel_only; /* as asked for; a clock heeds them when it samples, but not when it counts */
    Problem missing;             /* why this machine lacks it, if it does */
    bool misspelt;               /* it is missing, and a name that exists is a slip of the finger away */
} Event;

static inline bool attr_is_clock(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static inline bool attr_is_page_fault(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* Fails for text that is wrong on every machine. An event that only this one lacks succeeds, with `missing` set. */
int event_parse(const Machine *machine, const char *text, Event *event, Error *error);

/* Whether it can open on that PMU. */
bool event_is_on(const Event *event, const Pmu *pmu);

/* Why the machine cannot have the event, as far as is known without opening it. */
Problem event_lack(const Event *event, const Machine *machine);

/* Whether both count the same thing. */
bool event_same_count(const Event *a, const Event *b);

/* And under the same names. */
bool event_equal(const Event *a, const Event *b);

/* Splits at white space and, outside slashes, at commas. */
int event_list_split(const char *text, StringList *events, Error *error);
