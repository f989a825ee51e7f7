#include "count/counter.h"

#include "common/clock.h"
#include "kernel/descriptor.h"

#define STARVED_AFTER_NS NS_PER_SECOND

/* An inherited group refuses a read while one of its threads is being made or torn down. */
#define READ_ATTEMPTS 16

/* The kernel's layout for the read_format of placement_attr(). */
typedef struct Reading {
    uint64_t count;
    uint64_t enabled;
    uint64_t running;
    uint64_t values[GROUP_EVENT_LIMIT];
} Reading;

Counter *counter_new(Totals *totals, size_t row, int cpu, EventSet placed) {
    Counter *counter = calloc(1, sizeof(*counter) + bit_count(placed) * sizeof(Member));
    if (!counter)
        return NULL;
    pthread_mutex_init(&counter->lock, NULL);
    counter->totals = totals;
    counter->row = row;
    counter->cpu = cpu;
    counter->placed = placed;
    return counter;
}

static void close_members(Counter *counter) {
    /* A BPF map lets go of an event some time after it is closed. */
    if (counter->member_count > 0 && counter->totals->kind == TARGET_CGROUPS)
        (void)descriptor_disable(counter->members[0].fd);
    while (counter->member_count > 0) {
        const Member *member = &counter->members[--counter->member_count];
        (member->slow_to_close ? descriptor_close_later : descriptor_close)(member->fd);
    }
}

Counter *counter_free(Counter *counter) {
    if (counter) {
        close_members(counter);
        pthread_mutex_destroy(&counter->lock);
        free(counter);
    }
    return NULL;
}

void counter_add_member(Counter *counter, size_t column, int fd, bool slow_to_close) {
    counter->members[counter->member_count++] =
        (Member){.fd = fd, .column = (uint8_t)column, .slow_to_close = slow_to_close};
    counter->open |= BIT(column);
}

void counter_set_missing(Counter *counter, EventSet missing) {
    LOCKED(&counter->lock);
    counter->missing = missing;
}

/* A pinned group that got no counters reads as empty. */
static bool read_group(int fd, Reading *reading) {
    ssize_t size = -ECHILD;
    for (int attempt = 0; attempt < READ_ATTEMPTS && size == -ECHILD; attempt++)
        size = descriptor_read(fd, reading, sizeof(*reading));
    return size >= (ssize_t)offsetof(Reading, values[1]);
}

/* When a CPU goes offline its groups fall apart, and each member keeps its last value to itself. */
static void salvage_siblings(const Counter *counter, Reading *reading) {
    for (size_t i = 1; i < counter->member_count; i++) {
        Reading alone;
        bool readable = read_group(counter->members[i].fd, &alone) && alone.count == 1;
        reading->values[i] = readable ? alone.values[0] : counter->members[i].baseline;
    }
}

void counter_start(Counter *counter) {
    Reading reading;
    if (counter->member_count > 0 && descriptor_enable(counter->members[0].fd) == 0 &&
        read_group(counter->members[0].fd, &reading) && reading.count == counter->member_count) {
        counter->enabled = counter->last_enabled = reading.enabled;
        counter->running = reading.running;
        for (size_t i = 0; i < counter->member_count; i++)
            counter->members[i].baseline = reading.values[i];
    }
    counter->read_at = counter->running_at = counter->active_at = descriptor_clock_ns();
}

static void lose_time(const Counter *counter, EventSet columns, uint64_t lost_ns) {
    if (!columns)
        return;
    LOCKED(&counter->totals->lock);
    Cell *cells = totals_cells(counter->totals, counter->row, PLANE_NOW);
    EVENT_SET_FOREACH(column, columns)
        cells[column].enabled_ns += lost_ns;
}

/* `due_ns` is the time since the last read that should have been counted. */
static void add_to_totals(Counter *counter, const Reading *reading, uint64_t running, uint64_t due_ns) {
    uint64_t enabled = baseline_advance(&counter->enabled, reading->enabled);

    LOCKED(&counter->totals->lock);
    Cell *cells = totals_cells(counter->totals, counter->row, PLANE_NOW);
    for (size_t i = 0; i < counter->member_count; i++) {
        Member *member = &counter->members[i];
        Cell *cell = &cells[member->column];
        uint128 increase = count_scaled(baseline_advance(&member->baseline, reading->values[i]), enabled, running);
        cell->count = counter->totals->levels & BIT(member->column) ? reading->values[i] : cell->count + increase;
        cell->running_ns += running;
        cell->enabled_ns += due_ns;
        cell->reads++;
    }
}

/* A task that did not run did nothing, whatever is still owed for the time before. */
static void add_idle_read(const Counter *counter) {
    LOCKED(&counter->totals->lock);
    Cell *cells = totals_cells(counter->totals, counter->row, PLANE_NOW);
    EVENT_SET_FOREACH(column, counter->open)
        cells[column].reads++;
}

static Health health_without_counters(const Counter *counter, int64_t now) {
    bool idle = now - counter->active_at >= STARVED_AFTER_NS;
    return now - counter->running_at >= STARVED_AFTER_NS && !idle ? HEALTH_STARVED : HEALTH_GOOD;
}

static Health read_members(Counter *counter, int64_t now, uint64_t wall_ns) {
    Reading reading;
    if (!read_group(counter->members[0].fd, &reading)) {
        /* Only enabling lets a pinned group try again. Its times stand still meanwhile. */
        (void)descriptor_enable(counter->members[0].fd);
        lose_time(counter, counter->open, wall_ns);
        counter->interrupted = true;
        counter->active_at = now;
        return health_without_counters(counter, now);
    }

    bool on_cpu = counter->cpu >= 0;
    bool dead = reading.count != counter->member_count || (on_cpu && reading.enabled == counter->last_enabled);
    if (reading.count != counter->member_count)
        salvage_siblings(counter, &reading);

    uint64_t due_ns = baseline_advance(&counter->last_enabled, reading.enabled);
    uint64_t running = baseline_advance(&counter->running, reading.running);
    if (due_ns > 0)
        counter->active_at = now;
    if (on_cpu && (dead || counter->interrupted))
        due_ns = wall_ns;
    counter->interrupted = false;

    /* A group that was due and never ran keeps its baselines, so that the next read scales the whole span. */
    if (running > 0) {
        add_to_totals(counter, &reading, running, due_ns);
        counter->running_at = now;
    } else if (!on_cpu && due_ns == 0) {
        add_idle_read(counter);
        counter->running_at += (int64_t)wall_ns;
    } else
        lose_time(counter, counter->open, due_ns);
    return dead ? HEALTH_DEAD : health_without_counters(counter, now);
}

static bool read_locked(Counter *counter, int64_t now) {
    /* Another thread may have read it after `now` was taken. */
    now = MAX(now, counter->read_at);
    uint64_t wall_ns = (uint64_t)(now - counter->read_at);
    counter->read_at = now;

    Health before = counter->health;
    lose_time(counter, counter->missing | (before == HEALTH_DEAD ? counter->open : 0), wall_ns);
    if (counter->member_count == 0 || before == HEALTH_DEAD)
        return false;
    Health after = read_members(counter, now, wall_ns);
    if (after != before)
        counter->health = after;
    return after != before;
}

bool counter_read(Counter *counter, int64_t now) {
    LOCKED(&counter->lock);
    return !counter->retired && read_locked(counter, now);
}

uint64_t counter_probe(const Counter *counter) {
    Reading reading;
    if (counter->member_count == 0)
        return 0;
    return read_group(counter->members[0].fd, &reading) ? reading.enabled : (uint64_t)descriptor_clock_ns();
}

void counter_retire(Counter *counter) {
    pthread_mutex_lock(&counter->lock);
    if (!counter->retired)
        read_locked(counter, descriptor_clock_ns());
    counter->retired = true;
    pthread_mutex_unlock(&counter->lock);
    close_members(counter);
}
