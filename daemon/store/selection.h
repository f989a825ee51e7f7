/* Which samples a report is about. */
#pragma once

#include "common/cpu_mask.h"
#include "common/error.h"
#include "store/archive.h"
#include "store/range.h"

/* An empty text or mask selects all. */
typedef struct Selection {
    char sampler[64], event[EVENT_TEXT_MAX];
    char process[32], thread[32]; /* an id or a name */
    char unit[256], pod[64], cgroup[1024];
    CpuMask cpus;
    bool without_idle;
    bool joins_accesses;
    bool sees_all; /* unpublished samplers too */
} Selection;

bool selection_has_track(const Selection *selection, const Track *track);

/* Whether the samples of `other` count with those of the chosen track. */
bool selection_joins(const Selection *selection, const Track *chosen, const Track *other);

/* Whatever its track. */
bool selection_has_actor(const Selection *selection, const Actor *actor);

/* Whether it leaves out any task or CPU. */
bool selection_filters(const Selection *selection);
bool selection_filters_cpus(const Selection *selection);
bool selection_filters_cgroups(const Selection *selection);

static inline bool slice_overlaps(const Slice *slice, Range range) {
    return slice->end_ns > range.from_ns && slice->start_ns < range.to_ns;
}

/* The span of the slices that overlap the range, and their tallies for each selected track. Needs the lock. */
int selection_survey(Archive *archive, const Selection *selection, Range range, Range *served, Dict *tallies);

/* Calls back for each selected row. Needs the lock. `track` may be NULL for any. */
typedef int (*RowVisitor)(void *userdata, const uint64_t *row);
int selection_walk(Archive *archive, const Selection *selection, Range range, const Track *track, Ledger ledger,
                   RowVisitor visit, void *userdata);
