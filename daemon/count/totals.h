/* The running totals of one group: a row for each thing that is measured, a column for each event.
 *
 * Rows outlive the descriptors that fed them. They are only ever added, but one of a cgroup may pass to another. */
#pragma once

#include <stdatomic.h>

#include "common/dict.h"
#include "common/thread.h"
#include "plan/cgroup_layout.h"
#include "plan/plan.h"

/* Only 32-bit fields, which the history stores one after the other. */
typedef struct RowKey {
    Place place;
    int32_t task; /* or an id among the totals' names, or a probe's bin, or 0 */
} RowKey;

enum {
    CELL_LIVE = 1,  /* is being counted */
    CELL_BLIND = 2, /* should be, and is not; with neither, there is nothing to count */
};

typedef struct Cell {
    uint128 count; /* scaled for multiplexing; for a level, its last value */
    uint128 running_ns;
    uint128 enabled_ns; /* the time that should have been counted */
    uint64_t reads;     /* tells an idle task from one that nobody read */
    uint64_t flags;
} Cell;

/* Each row has its cells three times over. */
typedef enum Plane {
    PLANE_NOW,
    PLANE_INTERVAL, /* when the last interval ended */
    PLANE_RESET,    /* when the summary began */
    PLANE_COUNT,
} Plane;

typedef struct RowName {
    uint64_t id;
    char *path;
    bool is_retired; /* only the history still has it */
} RowName;

/* A probe's first row has all three. Each later one is a bin, with its number as the key, and has only kept hits. */
enum {
    COLUMN_HITS,
    COLUMN_KEPT,
    COLUMN_SUM,
};

#define PROBE_OTHER_VALUES "other"

typedef struct ProbeLabel {
    char tracepoint[EVENT_TEXT_MAX];
    char field[sizeof(((TraceField *)0)->name)];
    Breakdown breakdown;
    bool is_signed;
} ProbeLabel;

typedef struct Totals {
    atomic_uint references;
    char name[SECTION_NAME_MAX];
    TargetKind kind;
    bool published;   /* over HTTP */
    uint64_t lineage; /* shared with the totals that these carry on */
    size_t column_count;
    EventSet levels;
    EventLabel *labels;
    size_t row_limit; /* of cgroups and probes, whose rows any reader of the counters may add; otherwise 0 */
    _Atomic uint64_t folded_cgroups;
    ProbeLabel probe;
    int64_t began_ns[GROUP_EVENT_LIMIT]; /* for each column, on the wall clock; 0 for with the daemon */

    /* From a change of the group until the store has taken these over. Main thread only. */
    struct Totals *predecessor;
    int8_t inherited_columns[GROUP_EVENT_LIMIT]; /* the predecessor's column for each, or -1 */

    pthread_mutex_t lock; /* guards what follows; never held across a system call */
    VECTOR(RowKey) keys;
    VECTOR(Cell) cells;
    Dict row_names;
    double coverage;       /* of the last interval; negative if it had none */
    EventSet late_columns; /* began to count in the middle of the present interval */
    uint64_t late_by_ns;
} Totals;

Totals *totals_new(const GroupPlan *group);
Totals *totals_ref(Totals *totals);
Totals *totals_unref(Totals *totals);

/* Finds or adds a row, and gives its index. */
ssize_t totals_row(Totals *totals, RowKey key);

/* Both need the lock. */
ssize_t totals_find_row(Totals *totals, RowKey key);
ssize_t totals_append_row(Totals *totals, RowKey key);

/* Gives "gone" for an id that is too old. */
void totals_row_name(Totals *totals, int32_t id, char path[static CGROUP_PATH_MAX]);

/* Makes new totals carry on older ones, for the events that both plans have. Gives them the same rows. */
int totals_succeed(Totals *totals, const GroupPlan *group, Totals *older, const GroupPlan *older_group);

/* Adds one plane of the predecessor's cells, which must no longer change. */
void totals_inherit(Totals *totals, Plane plane);

double totals_coverage(Totals *totals);

int row_key_compare(const RowKey *a, const RowKey *b);

/* A group and a probe may have one name. */
static inline bool totals_same_section(const Totals *a, const Totals *b) {
    return streq(a->name, b->name) && (a->kind == TARGET_PROBE) == (b->kind == TARGET_PROBE);
}

static inline Cell *totals_cells(const Totals *totals, size_t row, Plane plane) {
    return totals->cells.items + (row * PLANE_COUNT + plane) * totals->column_count;
}

/* Whether the count means something. If not, it is absent, never zero. */
static inline bool cell_is_measured(const Cell *cell) {
    return cell->running_ns > 0 || (cell->reads > 0 && cell->enabled_ns == 0);
}

static inline double cell_coverage(const Cell *cell) {
    return cell->running_ns >= cell->enabled_ns ? 1 : (double)cell->running_ns / (double)cell->enabled_ns;
}

static inline void cell_add(Cell *sum, const Cell *cell) {
    sum->count += cell->count;
    sum->running_ns += cell->running_ns;
    sum->enabled_ns += cell->enabled_ns;
    sum->reads += cell->reads;
    sum->flags |= cell->flags;
}

/* Makes up for the time that a group was without counters. */
static inline uint128 count_scaled(uint128 count, uint64_t enabled_ns, uint64_t running_ns) {
    return running_ns < enabled_ns ? (count * enabled_ns + running_ns / 2) / running_ns : count;
}

/* The kernel's values wrap at 2^64. Some also step back a little, as top-down events do and inherited ones while a
 * thread exits; those keep their baseline until they pass it again. */
static inline uint64_t baseline_advance(uint64_t *baseline, uint64_t value) {
    uint64_t increase = value - *baseline;
    if (increase > INT64_MAX)
        return 0;
    *baseline = value;
    return increase;
}

static inline Cell cell_since(const Cell *now, const Cell *then, bool level) {
    return (Cell){
        .count = !level                      ? now->count - then->count
                 : now->reads != then->reads ? now->count
                                             : 0,
        .running_ns = now->running_ns - then->running_ns,
        .enabled_ns = now->enabled_ns - then->enabled_ns,
        .reads = now->reads - then->reads,
        .flags = now->flags,
    };
}
