/* Which cells of which groups make up each family of /metrics.
 *
 * For each row of a host family one group is the feed, however many count the event there. When the feed changes, an
 * offset makes up the difference, so the family's total neither falls nor jumps. */
#pragma once

#include "pmu/family.h"
#include "store/frame.h"

#define FEED_NONE SIZE_MAX

typedef struct Feed {
    RowKey key;
    size_t group; /* an index into the statuses; FEED_NONE if no group counts here any longer */
    size_t row, column;
    Cell offset;
} Feed;

typedef struct FamilyFeeds {
    Family family;
    char event[sizeof(((EventLabel *)0)->canonical)];
    bool level, for_task;
    VECTOR(Feed) feeds; /* in the order of their keys, or for tasks of their groups */
} FamilyFeeds;

typedef VECTOR(FamilyFeeds) Families;

/* The earlier pair may be empty. */
int families_make(Families *families, const GroupStatusList *groups, const Families *earlier,
                  const GroupStatusList *earlier_groups);
void families_clear(Families *families);

/* `frame` has the present totals, with a sheet for each status. */
static inline Cell feed_value(const Feed *feed, const Frame *frame) {
    Cell cell = feed->offset;
    if (feed->group != FEED_NONE)
        cell_add(&cell, &rows_cells(&frame->sheets.items[feed->group].rows, feed->row)[feed->column]);
    return cell;
}
