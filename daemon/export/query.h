/* The parameters of a request for a report. */
#pragma once

#include "common/error.h"
#include "common/string_list.h"
#include "store/selection.h"
#include "store/store.h"

enum {
    PARAMETER_BY = 1,
    PARAMETER_GROUP = 2,
    PARAMETER_RANGE = 4,
    PARAMETER_FRESH = 8,
    PARAMETER_MATCH = 16,
    PARAMETER_PRETTY = 32,
    PARAMETER_SELECTION = 1 << 6,
    PARAMETER_RANKING = 1 << 7,
    PARAMETER_LIMIT = 1 << 8,
    PARAMETER_BASE = 1 << 9,
    PARAMETER_PROFILE = 1 << 10,
    PARAMETER_SECONDS = 1 << 11,
    PARAMETER_COLUMNS = 1 << 12,
    PARAMETER_PGO = 1 << 13,
    PARAMETER_WAITERS = 1 << 14,
    PARAMETER_STEP = 1 << 15,
};

typedef enum Subject {
    SUBJECT_FUNCTION,
    SUBJECT_FILE,
    SUBJECT_PROCESS,
    SUBJECT_THREAD,
    SUBJECT_UNIT,
    SUBJECT_POD,
    SUBJECT_CGROUP,
    SUBJECT_LINE, /* these two are for memory alone */
    SUBJECT_OBJECT,
} Subject;

static inline bool subject_is_task(Subject subject) {
    return subject >= SUBJECT_PROCESS && subject <= SUBJECT_CGROUP;
}

typedef enum BlockColumn {
    COLUMN_TOTAL_CYCLES_PCT,
    COLUMN_LBR_CYCLES,
    COLUMN_CYCLES_PCT,
    COLUMN_AVG_CYCLES,
    COLUMN_RANGE,
    COLUMN_DSO,
    COLUMN_EXECUTIONS,
    COLUMN_COUNT,
} BlockColumn;

typedef struct BlockColumns {
    BlockColumn list[COLUMN_COUNT];
    size_t count;
} BlockColumns;

typedef enum PgoFormat {
    PGO_AUTOFDO,
    PGO_LLVM_PROFGEN,
    PGO_BOLT,
} PgoFormat;

extern const char *const subject_names[];
extern const char *const block_column_names[];

typedef struct Query {
    unsigned given;
    RollUp by;
    StringList groups; /* empty for all */
    Range range;
    char match[256];
    bool fresh, pretty;
    bool sees_all;  /* unpublished groups too */
    int64_t now_ns; /* what a time ago counts from, if not from now */

    Selection selection;
    bool names_a_sampler; /* one that runs, if perhaps without a sample so far */
    Subject subject;
    size_t limit;
    bool by_total, diff;
    Range base;
    bool as_pprof, by_samples;
    int64_t duration_ns, step_ns;
    BlockColumns columns;
    PgoFormat pgo_format;
    char path[1024], build_id[2 * BUILD_ID_MAX + 1];
} Query;

#define QUERY_DEFAULT ((Query){.by = BY_GLOBAL, .range = RANGE_ALL, .base = RANGE_ALL, .limit = 50})

/* `allowed` has a bit for each parameter that the report takes. `value` may be NULL. */
int query_set(Query *query, unsigned allowed, const char *key, const char *value, Error *error);
/* The same for "key=value", or a key alone. */
int query_set_pair(Query *query, unsigned allowed, const char *pair, Error *error);
/* Once all are set. -EINVAL if they clash. */
int query_check(const Query *query, Error *error);
void query_clear(Query *query);

bool query_may_see(const Query *query, const Totals *group);
bool query_wants_group(const Query *query, const Totals *group);
