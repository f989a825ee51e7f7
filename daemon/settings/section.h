/* The values of one section, merged from every file that names it. */
#pragma once

#include "pmu/topology.h"
#include "settings/faults.h"

#define SECTION_NAME_MAX 41

typedef enum SectionKind {
    SECTION_DAEMON,
    SECTION_GROUP,
    SECTION_SAMPLER,
    SECTION_PROBE,
    SECTION_METRIC,
} SectionKind;

typedef struct Item {
    char *text;
    Origin origin;
} Item;

typedef VECTOR(Item) ItemList;

typedef struct DaemonValues {
    int64_t interval_ns;
    int64_t history_ns;
    int64_t history_bytes;
    int64_t sample_history_ns, sample_bytes, budget_ppm;
    int64_t max_series, reserve;
    RollUp metrics_by;
    ItemList listen;
    char *token_file, *tls_certificate, *tls_key;
    bool require_token;
} DaemonValues;

typedef struct TargetValues {
    CpuMask cpus; /* empty for the default */
    int64_t process;
    int64_t thread;
    bool publish;
} TargetValues;

typedef struct GroupValues {
    ItemList events;
    bool pinned;
    ItemList cgroups;
    int64_t max_cgroups;
    bool split_sockets;
} GroupValues;

typedef enum Choice {
    CHOICE_OPEN,
    CHOICE_NO,
    CHOICE_YES,
} Choice;

typedef enum MemoryChoice {
    MEMORY_NONE,
    MEMORY_LOADS,
    MEMORY_STORES,
    MEMORY_BOTH,
} MemoryChoice;

/* A number that is not set is 0. */
typedef struct SamplerValues {
    ItemList event; /* one at most */
    int64_t frequency, period;
    Choice callchain;
    uint64_t branches; /* as branch_sample_type */
    MemoryChoice memory;
    int64_t min_latency;
    int64_t budget_ppm;
    int64_t top_functions;
} SamplerValues;

/* Each list has one item at most. */
typedef struct ProbeValues {
    ItemList tracepoint, filter, cgroup, histogram, count_by;
    int64_t every, max_values;
    bool callchain;
} ProbeValues;

/* Each list has one item at most. */
typedef struct MetricValues {
    ItemList expression, check, reason, group;
    bool whole_cores;
} MetricValues;

typedef struct Preset Preset;

typedef struct Section {
    SectionKind kind;
    char name[SECTION_NAME_MAX];
    char title[SECTION_NAME_MAX + 16]; /* "Group web" */
    Origin origin;
    const Preset *preset; /* that it comes from, or NULL */
    bool enabled;         /* once loaded, with the conditions applied */
    bool unsuited;        /* a condition does not hold */
    bool temporary;
    bool faulty;
    bool reset;
    bool removed; /* its last line is Reset=yes */
    bool defined; /* by a file or an added section, where others only change it */
    ItemList cpu_conditions, pmu_conditions;
    ItemList presets;
    TargetValues target;
    union {
        DaemonValues daemon;
        GroupValues group;
        SamplerValues sampler;
        ProbeValues probe;
        MetricValues metric;
    };
} Section;
