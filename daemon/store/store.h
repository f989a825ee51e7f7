/* The shared stats store: the groups' totals, the history of intervals, and the summary.
 *
 * The main thread publishes rosters, the interval thread ends intervals, and any thread takes copies. The lock is held
 * only to copy memory, so no reader can hold up an interval for long. */
#pragma once

#include "store/history.h"
#include "store/range.h"
#include "store/roster.h"

typedef struct Store Store;

/* One moment on the three clocks. */
typedef struct Moment {
    int64_t wall_ns;
    int64_t uptime_ns; /* goes on in suspend */
    int64_t awake_ns;  /* does not */
} Moment;

typedef struct StoreFigures {
    int64_t started_ns; /* on the wall clock */

    uint64_t intervals, late_intervals;
    uint64_t history_intervals, history_bytes, history_capacity, history_evicted;
} StoreFigures;

/* Positions in the history. */
typedef struct Cursor {
    uint64_t next, end;
    uint64_t expected; /* after the interval last given, or 0 */
} Cursor;

Moment moment_now(void);

/* Give it a history and start it before the first interval ends. */
Store *store_new(void);
Store *store_free(Store *store);
DEFINE_CLEANUP(Store *, store_free)

/* Works out the roster's families, and keeps a reference to it. */
int store_publish(Store *store, Roster *roster, Moment now);

/* Takes an empty history in place of its own, and moves over what fits. Leaves the old one there. */
void store_replace_history(Store *store, History *history);

/* Gives the summary, which begins again at the end of the last interval. */
int store_reset_summary(Store *store, Frame *ended);

/* Counts those who follow the intervals, so that nobody is woken in vain. */
void store_add_watchers(Store *store, int count);
bool store_has_watchers(const Store *store);

/* The first interval and the summary begin here. */
void store_start(Store *store, Moment now);
void store_note_gap(Store *store, uint64_t gap);

/* Gives the gaps of the interval. Allocates nothing. */
uint64_t store_end_interval(Store *store, Moment now, uint64_t missed_beats);

/* Whether an interval is long overdue. */
bool store_is_stalled(Store *store);

Roster *store_roster(Store *store);
StoreFigures store_figures(Store *store);

/* The present totals, with a sheet for each group of the roster. Reuses the memory of the frame. */
int store_copy_totals(const Roster *roster, Frame *frame);

/* To the end of the last interval, or with `now` to the last read. */
int store_copy_summary(Store *store, const Moment *now, Frame *frame);

/* Over the history as it is now. Set `next` to `end` for new intervals alone, and `end` to UINT64_MAX to follow. */
Cursor store_cursor(Store *store);

/* Gives 1 and replaces the frame, 0 at the end of the cursor or the range, and -EAGAIN if the next interval has not
 * ended yet. */
int store_next_interval(Store *store, Cursor *cursor, Range range, Frame *frame);

/* The last interval in the range; 0 if there is none. */
int store_last_interval(Store *store, Range range, Frame *frame);

/* The roster's groups with no rows, over no time. */
int store_empty_frame(Store *store, Frame *frame);
