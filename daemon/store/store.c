#include "store/store.h"

#include "common/clock.h"

#include "store/packing.h"

/* The clocks are read one after the other, and a thread can lose its CPU in between. */
#define CLOCK_TOLERANCE_NS (100 * NS_PER_MS)

#define STALLED_AFTER_NS (5 * NS_PER_SECOND)

/* Times are shown to this step, so they are kept to it, and a time from one reply selects exactly in the next. */
#define WALL_STEP_NS (10 * NS_PER_US)

/* A record of the history is, for each group, this and its packed rows. */
typedef struct PackedSheet {
    Totals *totals;
    uint32_t size;
    uint32_t state;
} PackedSheet;

/* Totals that only the history still speaks of. */
typedef struct Departed {
    Totals *totals;
    uint64_t until; /* a position */
} Departed;

struct Store {
    pthread_mutex_t lock;
    Roster *roster;
    History history;
    VECTOR(Departed) departed;
    Buffer record; /* room for the next interval's */

    Moment boundary; /* the end of the last interval */
    Span summary;
    uint64_t pending_gaps;
    int64_t started_ns;
    uint64_t intervals, late_intervals;
    atomic_int watchers;
};

Moment moment_now(void) {
    int64_t wall_ns = clock_ns(CLOCK_REALTIME);
    return (Moment){wall_ns - wall_ns % WALL_STEP_NS, clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_MONOTONIC)};
}

Store *store_new(void) {
    Store *store = calloc(1, sizeof(*store));
    if (!store)
        return NULL;
    pthread_mutex_init(&store->lock, NULL);
    store->roster = roster_new();
    return store->roster && buffer_grow(&store->record, 0) ? store : store_free(store);
}

Store *store_free(Store *store) {
    if (store) {
        VECTOR_FOREACH(departed, store->departed)
            totals_unref(departed->totals);
        VECTOR_CLEAR(store->departed);
        roster_unref(store->roster);
        history_clear(&store->history);
        buffer_clear(&store->record);
        pthread_mutex_destroy(&store->lock);
        free(store);
    }
    return NULL;
}

static void note_departures(Store *store, const Roster *roster) {
    size_t kept = 0;
    VECTOR_FOREACH(departed, store->departed)
        if (departed->until > store->history.oldest)
            store->departed.items[kept++] = *departed;
        else
            totals_unref(departed->totals);
    store->departed.count = kept;

    VECTOR_FOREACH(group, store->roster->groups) {
        const GroupStatus *successor = roster_find_section(roster, group->totals);
        if (!successor || successor->totals != group->totals)
            store->departed.items[store->departed.count++] = (Departed){totals_ref(group->totals), store->history.end};
    }
}

/* A new group's first interval and summary go on from those of the group that it replaces. What is new in it has
 * missed the start of the interval, which lowers its coverage there and nowhere else. */
static void take_over(const Store *store, Totals *totals, Moment now) {
    const Totals *older = totals->predecessor;
    EventSet fresh = 0;
    for (size_t column = 0; column < totals->column_count; column++) {
        bool is_fresh = !older || totals->inherited_columns[column] < 0;
        fresh |= is_fresh ? BIT(column) : 0;
        totals->began_ns[column] = !is_fresh           ? older->began_ns[totals->inherited_columns[column]]
                                   : store->started_ns ? now.wall_ns
                                                       : 0;
    }
    totals_inherit(totals, PLANE_INTERVAL);
    totals_inherit(totals, PLANE_RESET);
    totals->predecessor = totals_unref(totals->predecessor);
    if (store->started_ns == 0 || totals->kind != TARGET_CPUS)
        return;

    LOCKED(&totals->lock);
    totals->late_columns = fresh;
    totals->late_by_ns = (uint64_t)MAX(now.awake_ns - store->boundary.awake_ns, 0);
}

int store_publish(Store *store, Roster *roster, Moment now) {
    /* Only this thread replaces the roster or adds rows, so it may look at both without the locks. */
    CLEANUP(roster_unrefp) Roster *earlier = roster_ref(store->roster);
    CLEANUP(buffer_clear) Buffer record = {0};
    size_t bound = 0;
    VECTOR_FOREACH(group, roster->groups)
        bound += sizeof(PackedSheet) + packing_bound(group->totals);
    if (families_make(&roster->families, &roster->groups, &earlier->families, &earlier->groups) < 0 ||
        !VECTOR_RESERVE(store->departed, store->departed.count + earlier->groups.count) ||
        (bound * 2 >= store->record.capacity && !buffer_grow(&record, bound * 2)))
        return -ENOMEM;

    LOCKED(&store->lock);
    if (record.data)
        SWAP(store->record, record);
    VECTOR_FOREACH(group, roster->groups) {
        const GroupStatus *before = roster_find_section(earlier, group->totals);
        if (!before || before->totals != group->totals)
            take_over(store, group->totals, now);
    }
    if (roster->paused || earlier->paused)
        store->pending_gaps |= GAP_PAUSED;
    note_departures(store, roster);
    roster_unref(store->roster);
    store->roster = roster_ref(roster);
    return 0;
}

/* One record at a time, so that the lock is never held for long. Gives false, with the lock held, at the end. */
static bool move_record(Store *store, History *history, Buffer *body) {
    History *old = &store->history;
    RecordHeader header;
    pthread_mutex_lock(&store->lock);
    if (history->end < old->oldest)
        history_restart(history, old->oldest);
    if (history->end == old->end)
        return false;

    uint64_t position = history->end;
    history_read(old, position, &header, sizeof(header));
    char *room = buffer_reserve(body, header.size);
    if (room)
        history_read(old, position + sizeof(header), room, header.size);
    pthread_mutex_unlock(&store->lock);

    if (room)
        history_append(history, &header, room);
    if (history->end == position) /* it was dropped */
        history_restart(history, position + sizeof(header) + header.size);
    return true;
}

void store_replace_history(Store *store, History *history) {
    CLEANUP(buffer_clear) Buffer body = {0};
    while (move_record(store, history, &body))
        continue;
    history->evicted += store->history.evicted;
    SWAP(store->history, *history);
    pthread_mutex_unlock(&store->lock);
}

void store_add_watchers(Store *store, int count) {
    store->watchers += count;
}

bool store_has_watchers(const Store *store) {
    return store->watchers > 0;
}

void store_start(Store *store, Moment now) {
    LOCKED(&store->lock);
    store->boundary = now;
    store->started_ns = now.wall_ns;
    store->summary = (Span){.start_ns = now.wall_ns};
}

void store_note_gap(Store *store, uint64_t gap) {
    LOCKED(&store->lock);
    store->pending_gaps |= gap;
}

static Span span_until(const Store *store, Moment now) {
    Span span = {.start_ns = store->boundary.wall_ns, .end_ns = now.wall_ns, .gaps = store->pending_gaps};
    int64_t length_ns = now.uptime_ns - store->boundary.uptime_ns;
    if (length_ns - (now.awake_ns - store->boundary.awake_ns) > CLOCK_TOLERANCE_NS)
        span.gaps |= GAP_SUSPEND;
    if (llabs(span.end_ns - span.start_ns - length_ns) > CLOCK_TOLERANCE_NS || span.end_ns < span.start_ns) {
        span.gaps |= GAP_CLOCK_STEP;
        span.start_ns = span.end_ns - length_ns / WALL_STEP_NS * WALL_STEP_NS;
    }
    return span;
}

static uint8_t *pack_group(const GroupStatus *group, uint8_t *out, const uint8_t *limit) {
    LOCKED(&group->totals->lock);
    /* A row newer than the roster may not fit. Then the next interval holds the counts of both. */
    if (sizeof(PackedSheet) + packing_bound(group->totals) > (size_t)(limit - out))
        return out;
    uint8_t *rows = out + sizeof(PackedSheet), *end = packing_end_interval(group->totals, rows);
    memcpy(out, &(PackedSheet){group->totals, (uint32_t)(end - rows), group->state}, sizeof(PackedSheet));
    return end;
}

uint64_t store_end_interval(Store *store, Moment now, uint64_t missed_beats) {
    LOCKED(&store->lock);
    RecordHeader header = {.uptime_ns = now.uptime_ns, .span = span_until(store, now)};
    if (missed_beats > 0 && !(header.span.gaps & GAP_SUSPEND)) {
        header.span.gaps |= GAP_LATE;
        store->late_intervals += missed_beats;
    }

    uint8_t *start = (uint8_t *)store->record.data, *end = start;
    VECTOR_FOREACH(group, store->roster->groups)
        end = pack_group(group, end, start + store->record.capacity);
    header.size = (size_t)(end - start);
    history_append(&store->history, &header, start);

    store->boundary = now;
    store->summary.gaps |= header.span.gaps;
    store->pending_gaps = store->roster->paused ? GAP_PAUSED : 0;
    store->intervals++;
    return header.span.gaps;
}

bool store_is_stalled(Store *store) {
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    LOCKED(&store->lock);
    return now - store->boundary.awake_ns > store->roster->interval_ns + STALLED_AFTER_NS;
}

Roster *store_roster(Store *store) {
    LOCKED(&store->lock);
    return roster_ref(store->roster);
}

StoreFigures store_figures(Store *store) {
    LOCKED(&store->lock);
    return (StoreFigures){
        .started_ns = store->started_ns,

        .intervals = store->intervals,
        .late_intervals = store->late_intervals,
        .history_intervals = store->history.count,
        .history_bytes = store->history.end - store->history.oldest,
        .history_capacity = store->history.capacity,
        .history_evicted = store->history.evicted,
    };
}

/* Gives the frame the roster's groups, with no rows. Sheets that it has already keep their memory. */
static int prepare_sheets(const Roster *roster, Frame *frame) {
    bool same = frame->sheets.count == roster->groups.count;
    for (size_t i = 0; same && i < roster->groups.count; i++)
        same = frame->sheets.items[i].totals == roster->groups.items[i].totals;
    if (!same)
        frame_clear(frame);

    for (size_t i = 0; i < roster->groups.count; i++) {
        const GroupStatus *group = &roster->groups.items[i];
        Sheet *sheet = same ? &frame->sheets.items[i] : frame_add_sheet(frame, group->totals, group->state);
        if (!sheet)
            return -ENOMEM;
        sheet->state = group->state;
        rows_reset(&sheet->rows, group->totals->column_count);
    }
    return 0;
}

static int copy_rows(Sheet *sheet, Plane plane, bool since_reset) {
    Totals *totals = sheet->totals;
    LOCKED(&totals->lock);
    for (size_t row = 0; row < totals->keys.count; row++) {
        const Cell *now = totals_cells(totals, row, plane), *reset = totals_cells(totals, row, PLANE_RESET);
        Cell *cells = rows_append(&sheet->rows, &totals->keys.items[row]);
        if (!cells)
            return -ENOMEM;
        for (size_t column = 0; column < totals->column_count; column++)
            cells[column] =
                since_reset ? cell_since(&now[column], &reset[column], totals->levels & BIT(column)) : now[column];
    }
    return 0;
}

int store_copy_totals(const Roster *roster, Frame *frame) {
    int r = prepare_sheets(roster, frame);
    VECTOR_FOREACH(sheet, frame->sheets)
        if (r == 0)
            r = copy_rows(sheet, PLANE_NOW, false);
    return r;
}

static int copy_summary(const Store *store, const Moment *now, Frame *frame) {
    int r = prepare_sheets(store->roster, frame);
    VECTOR_FOREACH(sheet, frame->sheets)
        if (r == 0)
            r = copy_rows(sheet, now ? PLANE_NOW : PLANE_INTERVAL, true);
    frame->span = store->summary;
    frame->span.end_ns = now ? now->wall_ns : store->boundary.wall_ns;
    frame->span.gaps |= now ? store->pending_gaps : 0;
    return r;
}

int store_copy_summary(Store *store, const Moment *now, Frame *frame) {
    LOCKED(&store->lock);
    return copy_summary(store, now, frame);
}

int store_reset_summary(Store *store, Frame *ended) {
    LOCKED(&store->lock);
    int r = copy_summary(store, NULL, ended);
    if (r < 0)
        return r;
    store->summary = (Span){.start_ns = store->boundary.wall_ns};
    VECTOR_FOREACH(group, store->roster->groups) {
        Totals *totals = group->totals;
        pthread_mutex_lock(&totals->lock);
        for (size_t row = 0; row < totals->keys.count; row++)
            memcpy(totals_cells(totals, row, PLANE_RESET), totals_cells(totals, row, PLANE_INTERVAL),
                   totals->column_count * sizeof(Cell));
        pthread_mutex_unlock(&totals->lock);
    }
    return 0;
}

int store_empty_frame(Store *store, Frame *frame) {
    LOCKED(&store->lock);
    int r = prepare_sheets(store->roster, frame);
    frame->span = (Span){.start_ns = store->boundary.wall_ns, .end_ns = store->boundary.wall_ns};
    return r;
}

Cursor store_cursor(Store *store) {
    LOCKED(&store->lock);
    return (Cursor){.next = store->history.oldest, .end = store->history.end};
}

/* Moves the cursor over one record, and gives its header and position. */
static int step(Store *store, Cursor *cursor, RecordHeader *header, uint64_t *position) {
    LOCKED(&store->lock);
    *position = cursor->next = MAX(cursor->next, store->history.oldest);
    if (cursor->next >= cursor->end)
        return 0;
    if (cursor->next >= store->history.end)
        return -EAGAIN;
    history_read(&store->history, cursor->next, header, sizeof(*header));
    cursor->next += sizeof(*header) + header->size;
    return 1;
}

/* Copies a record, and adds its sheets, whose totals could be freed once the lock is dropped. 0 if it has gone. */
static int copy_record(Store *store, uint64_t position, size_t size, uint8_t *body, Frame *frame) {
    LOCKED(&store->lock);
    if (position < store->history.oldest)
        return 0;
    history_read(&store->history, position + sizeof(RecordHeader), body, size);
    PackedSheet packed;
    for (size_t at = 0; at < size; at += sizeof(packed) + packed.size) {
        memcpy(&packed, body + at, sizeof(packed));
        if (!frame_add_sheet(frame, packed.totals, (State)packed.state))
            return -ENOMEM;
    }
    return 1;
}

static int load_record(Store *store, uint64_t position, const RecordHeader *header, Frame *frame) {
    CLEANUP(freep) uint8_t *body = malloc(header->size + 1);
    frame_clear(frame);
    frame->span = header->span;
    int r = body ? copy_record(store, position, header->size, body, frame) : -ENOMEM;

    const uint8_t *at = body;
    for (size_t i = 0; r > 0 && i < frame->sheets.count; i++) {
        PackedSheet packed;
        memcpy(&packed, at, sizeof(packed));
        if (packing_unpack(at + sizeof(packed), packed.size, &frame->sheets.items[i].rows) < 0)
            return -ENOMEM;
        at += sizeof(packed) + packed.size;
    }
    return r;
}

static bool in_range(const Span *span, Range range) {
    return span->end_ns > range.from_ns && span->start_ns < range.to_ns;
}

int store_next_interval(Store *store, Cursor *cursor, Range range, Frame *frame) {
    for (;;) {
        RecordHeader header;
        uint64_t position;
        int r = step(store, cursor, &header, &position);
        if (r <= 0)
            return r;
        /* The history is not in the order of a clock that was set back, but there is no waiting for that. */
        if (cursor->end == UINT64_MAX && header.span.start_ns >= range.to_ns)
            return 0;
        r = in_range(&header.span, range) ? load_record(store, position, &header, frame) : 0;
        if (r > 0) {
            frame->span.gaps |= cursor->expected > 0 && cursor->expected != position ? GAP_SKIPPED : 0;
            cursor->expected = cursor->next;
        }
        if (r != 0)
            return r;
    }
}

static Cursor last_candidates(Store *store, Range range) {
    LOCKED(&store->lock);
    return (Cursor){.next = range.to_ns == INT64_MAX ? store->history.newest : store->history.oldest,
                    .end = store->history.end};
}

int store_last_interval(Store *store, Range range, Frame *frame) {
    for (;;) {
        Cursor cursor = last_candidates(store, range);
        RecordHeader header, last = {0};
        uint64_t position, last_position = UINT64_MAX, first = cursor.next;
        while (step(store, &cursor, &header, &position) > 0)
            if (in_range(&header.span, range)) {
                last = header;
                last_position = position;
            }
        int r = last_position == UINT64_MAX ? 0 : load_record(store, last_position, &last, frame);
        /* With a short history, the record may have been dropped meanwhile. */
        if (r != 0 || range.to_ns != INT64_MAX || last_candidates(store, range).next == first)
            return r;
    }
}
