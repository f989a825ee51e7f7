/* The rows of a group with Cgroups=: which path counts where, and how rows come and go. They outlive its meters. */
#pragma once

#include "count/totals.h"

#define LINGER_NS ((int64_t)5 * 60 * 1000 * 1000 * 1000)

/* An entry is one matching cgroup, with a row for each socket. Like the slots, the first two stand for none. */
enum {
    ENTRY_NO_ROOM = -1,
    ENTRY_OTHER = SLOT_OTHER,
    ENTRY_IDLE = SLOT_IDLE,
};

typedef struct CgroupEntry {
    int32_t id;          /* in its rows' keys; 0 while it is free */
    uint32_t generation; /* how often it has been used */
    uint32_t slots;      /* that count here */
    bool exists;         /* as far as is known without those */
    int64_t gone_at_ns;  /* or 0 */
} CgroupEntry;

typedef struct CgroupRows {
    pthread_mutex_t lock; /* every call but the first two needs it */
    Totals *totals;
    StringList globs;
    size_t max_cgroups;
    VECTOR(int32_t) sockets; /* the last may be PLACE_NONE, for CPUs that were offline */
    VECTOR(CgroupEntry) entries;
    size_t free_count, first_free;
    Dict by_path;
} CgroupRows;

CgroupRows *cgroup_rows_new(const GroupPlan *plan, const Topology *topology);
CgroupRows *cgroup_rows_free(CgroupRows *rows);

/* The entry of the deepest match on the path, which it adds if need be. `ret_exact` tells if that is the path itself.
 */
int32_t cgroup_rows_enter(CgroupRows *rows, const char *path, bool *ret_exact);

/* The index in `sockets`. */
size_t cgroup_rows_socket(const CgroupRows *rows, int32_t socket);

/* These two need the lock of the totals too. */
static inline Cell *cgroup_rows_cells(const CgroupRows *rows, int32_t entry, size_t socket) {
    return totals_cells(rows->totals, (size_t)entry * rows->sockets.count + socket, PLANE_NOW);
}

/* Notes that these events have been read, and that the others are not being counted. */
void cgroup_rows_mark(const CgroupRows *rows, EventSet read);

/* Frees the entries of cgroups that went LINGER_NS ago. */
void cgroup_rows_expire(CgroupRows *rows, int64_t now_ns);
