#include "count/meter.h"

#include <sys/mman.h>

#include "count/cgroup_tree.h"
#include "count/diagnose.h"
#include "kernel/descriptor.h"

#define SPARE_SLOTS 512 /* beside two for each row, for cgroups below a match, and new ones until the next read */
#define WORD_LIMIT (TIME_WORD_COUNT + CGROUP_EVENT_LIMIT)
#define SNAPSHOT_ATTEMPTS 1000
#define CURSOR_STRIDE 97

typedef enum SlotUse {
    USE_NONE,
    USE_LIVE,
    USE_ENDING, /* its cgroup has gone or matches nothing, and a CPU may still be charging it */
} SlotUse;

typedef struct Slot {
    SlotUse use;
    int32_t entry;
    bool is_exact, is_folded;
} Slot;

typedef struct MeteredCpu {
    Counter *counter;
    size_t socket;
    uint64_t slot, words[WORD_LIMIT]; /* what runs now, and its sums up to the last read */
} MeteredCpu;

struct Meter {
    CgroupRows *rows;
    MeterShape shape;
    size_t word_count;
    EventSet open;
    bool is_running;
    int fds[METER_FD_COUNT];
    void *maps[METER_EVENTS];
    VECTOR(MeteredCpu) cpus;
    Slot *slots;
    uint64_t *baselines; /* [slot][socket][word], and then the time enabled at the last read */
    uint64_t overflows;
    StringList existing;
};

static size_t map_bytes(const Meter *meter, size_t map) {
    size_t cpus = meter->shape.cpu_count, slots = meter->shape.slot_count;
    const size_t bytes[] = {[METER_CPUS] = cpus * sizeof(CpuMeter),
                            [METER_STATES] = slots * sizeof(SlotState),
                            [METER_PATHS] = slots * CGROUP_PATH_MAX,
                            [METER_SUMS] = cpus * slots * meter->word_count * sizeof(uint64_t)};
    return bytes[map];
}

static CpuMeter *shared_cpu(const Meter *meter, int cpu) {
    return (CpuMeter *)meter->maps[METER_CPUS] + cpu;
}

static SlotState *shared_state(const Meter *meter, size_t slot) {
    return (SlotState *)meter->maps[METER_STATES] + slot;
}

static const uint64_t *shared_sums(const Meter *meter, int cpu, size_t slot) {
    return (const uint64_t *)meter->maps[METER_SUMS] +
           ((size_t)cpu * meter->shape.slot_count + slot) * meter->word_count;
}

static uint64_t load(const void *word) {
    return __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE);
}

static void detach(Meter *meter) {
    for (size_t i = 0; i < METER_EVENTS; i++)
        if (meter->maps[i])
            munmap(TAKE(meter->maps[i]), map_bytes(meter, i));
    for (size_t i = METER_FD_COUNT; i-- > 0;)
        if (meter->fds[i] >= 0)
            descriptor_close(take_fd(&meter->fds[i]));
}

Meter *meter_free(Meter *meter) {
    if (meter) {
        detach(meter);
        VECTOR_CLEAR(meter->cpus);
        string_list_clear(&meter->existing);
        free(meter->slots);
        free(meter->baselines);
        free(meter);
    }
    return NULL;
}

static int feed(const Meter *meter) {
    size_t most = meter->cpus.count * meter->shape.event_count, count = 0;
    CLEANUP(freep) uint32_t *indexes = calloc(most + 1, sizeof(*indexes));
    CLEANUP(freep) int *fds = calloc(most + 1, sizeof(*fds));
    if (!indexes || !fds)
        return -ENOMEM;
    VECTOR_FOREACH(cpu, meter->cpus)
        for (size_t i = 0; i < cpu->counter->member_count; i++, count++) {
            indexes[count] = (uint32_t)cpu->counter->cpu * meter->shape.event_count + cpu->counter->members[i].column;
            fds[count] = cpu->counter->members[i].fd;
        }
    return kernel_feed_map(meter->fds[METER_EVENTS], indexes, fds, count);
}

static int attach(Meter *meter) {
    int r = kernel_load_meter(&meter->shape, meter->fds);
    for (size_t i = 0; r == 0 && i < METER_EVENTS; i++) {
        void *map = mmap(NULL, map_bytes(meter, i), PROT_READ | PROT_WRITE, MAP_SHARED, meter->fds[i], 0);
        if (map == MAP_FAILED)
            return negative_errno();
        meter->maps[i] = map;
    }
    return r < 0 ? r : feed(meter);
}

static MeterShape shape_of(const GroupPlan *plan, const CounterList *counters) {
    MeterShape shape = {.event_count = (uint32_t)plan->events.count,
                        .slot_count = 2 * (uint32_t)plan->target.max_cgroups + SPARE_SLOTS};
    shape.cpu_count = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1); /* any of them may make a cgroup */
    VECTOR_FOREACH(counter, *counters)
        shape.cpu_count = MAX(shape.cpu_count, (uint32_t)(*counter)->cpu + 1);
    EVENT_SET_FOREACH(i, group_plan_present(plan)) {
        const struct perf_event_attr *attr = &plan->events.items[i].attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES && !attr->exclude_kernel)
            shape.switch_events |= (uint32_t)BIT(i);
    }
    return shape;
}

int meter_open(CgroupRows *rows, const GroupPlan *plan, const CounterList *counters, Meter **ret, Problem *problem) {
    Meter *meter = malloc(sizeof(*meter));
    if (!meter)
        return -ENOMEM;
    *meter =
        (Meter){.rows = rows, .shape = shape_of(plan, counters), .word_count = TIME_WORD_COUNT + plan->events.count};
    memset(meter->fds, -1, sizeof(meter->fds));
    meter->slots = calloc(meter->shape.slot_count, sizeof(Slot));
    meter->baselines =
        calloc(meter->shape.slot_count * rows->sockets.count, (meter->word_count + 1) * sizeof(uint64_t));
    int r = meter->slots && meter->baselines ? 0 : -ENOMEM;
    VECTOR_FOREACH(item, *counters) {
        Counter *counter = *item;
        meter->open |= counter->open;
        size_t socket = cgroup_rows_socket(rows, counter->totals->keys.items[counter->row].place.socket);
        if (counter->open && !VECTOR_PUSH(meter->cpus, (MeteredCpu){.counter = counter, .socket = socket}))
            r = -ENOMEM;
    }

    int refusal = r < 0 ? 0 : attach(meter);
    if (refusal < 0)
        diagnose_bpf(problem, refusal);
    else if (r == 0)
        r = cgroup_tree_list(&meter->existing);
    *ret = r < 0 || refusal < 0 ? meter_free(meter) : meter;
    return r;
}

static void copy_reading(Counter *counter, uint64_t *words) {
    LOCKED(&counter->lock);
    words[WORD_ENABLED] = counter->last_enabled;
    words[WORD_RUNNING] = counter->running;
    for (size_t i = 0; i < counter->member_count; i++)
        words[TIME_WORD_COUNT + counter->members[i].column] = counter->members[i].baseline;
}

void meter_start(Meter *meter) {
    CgroupRows *rows = meter->rows;
    LOCKED(&rows->lock);
    VECTOR_FOREACH(cpu, meter->cpus) {
        CpuMeter *shared = shared_cpu(meter, cpu->counter->cpu);
        counter_read(cpu->counter, descriptor_clock_ns());
        copy_reading(cpu->counter, (uint64_t *)shared->last);
        shared->cursor += (uint64_t)cpu->counter->cpu * CURSOR_STRIDE;
        __atomic_store_n(&shared->is_started, 1, __ATOMIC_RELEASE);
    }
    for (int32_t slot = 0; slot < FIXED_SLOT_COUNT; slot++)
        meter->slots[slot] = (Slot){.use = USE_LIVE, .entry = slot};
    VECTOR_FOREACH(entry, rows->entries) {
        entry->slots = 0;
        entry->exists = false;
    }
    VECTOR_FOREACH(path, meter->existing) {
        bool is_exact;
        int32_t entry = cgroup_rows_enter(rows, *path, &is_exact);
        if (entry == ENTRY_NO_ROOM)
            rows->totals->folded_cgroups += is_exact;
        else
            rows->entries.items[entry].exists = true;
    }
    string_list_clear(&meter->existing);
    meter->is_running = true;
}

/* The running cgroup has also had what the last read of the counters shows beyond the program's. */
static void take_snapshot(const Meter *meter, MeteredCpu *cpu) {
    const CpuMeter *shared = shared_cpu(meter, cpu->counter->cpu);
    uint64_t reading[WORD_LIMIT] = {0};
    copy_reading(cpu->counter, reading);
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        uint64_t sequence = load(&shared->sequence);
        /* A CPU on which the program has not run yet is idle. */
        cpu->slot = load(&shared->cgroup_id) ? load(&shared->slot) % meter->shape.slot_count : SLOT_IDLE;
        const uint64_t *sums = shared_sums(meter, cpu->counter->cpu, cpu->slot);
        for (size_t i = 0; i < meter->word_count; i++)
            cpu->words[i] = load(&sums[i]) + baseline_advance(&(uint64_t){load(&shared->last[i])}, reading[i]);
        if (sequence % 2 == 0 && sequence == load(&shared->sequence))
            return;
    }
    cpu->slot = UINT64_MAX; /* it was stopped in the middle of the program, which the next read makes up for */
}

static void assign(const Meter *meter, size_t index) {
    Slot *slot = &meter->slots[index];
    int32_t entry = cgroup_rows_enter(meter->rows, (const char *)meter->maps[METER_PATHS] + index * CGROUP_PATH_MAX,
                                      &slot->is_exact);
    meter->rows->totals->folded_cgroups += entry == ENTRY_NO_ROOM && !slot->is_folded && slot->is_exact;
    slot->is_folded = entry == ENTRY_NO_ROOM;
    slot->entry = slot->is_folded ? ENTRY_OTHER : entry;
    meter->rows->entries.items[slot->entry].slots++;
}

static void follow_slots(const Meter *meter) {
    CgroupRows *rows = meter->rows;
    for (size_t index = FIXED_SLOT_COUNT; index < meter->shape.slot_count; index++) {
        Slot *slot = &meter->slots[index];
        uint64_t state = load(&shared_state(meter, index)->state);
        if (state < SLOT_NAMED)
            continue;
        if (slot->use == USE_NONE || (slot->is_folded && rows->free_count > 0))
            assign(meter, index);
        bool is_unmatched = slot->entry == ENTRY_OTHER && !slot->is_folded;
        if (is_unmatched)
            __atomic_store_n(&shared_state(meter, index)->cgroup_id, 0, __ATOMIC_SEQ_CST);
        slot->use = state == SLOT_GONE || is_unmatched ? USE_ENDING : USE_LIVE;
    }
}

static void add_to_row(const Meter *meter, size_t slot, size_t socket, const uint64_t *words) {
    uint64_t *baseline = meter->baselines + (slot * meter->rows->sockets.count + socket) * (meter->word_count + 1);
    uint64_t due_ns = baseline_advance(&baseline[meter->word_count], words[WORD_ENABLED]);
    uint64_t running = baseline_advance(&baseline[WORD_RUNNING], words[WORD_RUNNING]);
    /* As for any counter, a span in which it never ran is scaled with the next. */
    bool is_whole = running > 0 || words[WORD_ENABLED] == baseline[WORD_ENABLED];
    uint64_t enabled = running > 0 ? baseline_advance(&baseline[WORD_ENABLED], words[WORD_ENABLED]) : 0;
    Cell *cells = cgroup_rows_cells(meter->rows, meter->slots[slot].entry, socket);
    EVENT_SET_FOREACH(column, meter->open) {
        size_t word = TIME_WORD_COUNT + column;
        cells[column].count +=
            is_whole ? count_scaled(baseline_advance(&baseline[word], words[word]), enabled, running) : 0;
        cells[column].running_ns += running;
        cells[column].enabled_ns += due_ns;
    }
}

static void collect(const Meter *meter, size_t slot) {
    for (size_t socket = 0; socket < meter->rows->sockets.count; socket++) {
        uint64_t words[WORD_LIMIT] = {0};
        VECTOR_FOREACH(cpu, meter->cpus) {
            const uint64_t *sums = cpu->slot == slot ? cpu->words : shared_sums(meter, cpu->counter->cpu, slot);
            for (size_t i = 0; cpu->socket == socket && i < meter->word_count; i++)
                words[i] += __atomic_load_n(&sums[i], __ATOMIC_RELAXED);
        }
        add_to_row(meter, slot, socket, words);
    }
}

static void free_if_ended(const Meter *meter, size_t index) {
    Slot *slot = &meter->slots[index];
    if (slot->use != USE_ENDING)
        return;
    VECTOR_FOREACH(cpu, meter->cpus)
        if (cpu->slot == index || cpu->slot == UINT64_MAX)
            return;
    CgroupEntry *entry = &meter->rows->entries.items[slot->entry];
    entry->slots--;
    entry->exists &= !slot->is_exact;
    *slot = (Slot){0};
    __atomic_store_n(&shared_state(meter, index)->state, SLOT_FREE, __ATOMIC_RELEASE);
}

static void read_locked(Meter *meter, int64_t now_ns) {
    CgroupRows *rows = meter->rows;
    uint64_t overflows = 0;
    follow_slots(meter);
    VECTOR_FOREACH(cpu, meter->cpus)
        take_snapshot(meter, cpu);
    for (uint32_t cpu = 0; cpu < meter->shape.cpu_count; cpu++)
        overflows += load(&shared_cpu(meter, (int)cpu)->overflows);
    rows->totals->folded_cgroups += baseline_advance(&meter->overflows, overflows);

    pthread_mutex_lock(&rows->totals->lock);
    for (size_t slot = 0; slot < meter->shape.slot_count; slot++)
        if (meter->slots[slot].use != USE_NONE) {
            collect(meter, slot);
            free_if_ended(meter, slot);
        }
    cgroup_rows_mark(rows, meter->open);
    pthread_mutex_unlock(&rows->totals->lock);
    cgroup_rows_expire(rows, now_ns);
}

void meter_read(Meter *meter, int64_t now_ns) {
    LOCKED(&meter->rows->lock);
    if (meter->is_running)
        read_locked(meter, now_ns);
}

static void stop(Meter *meter) {
    LOCKED(&meter->rows->lock);
    if (!meter->is_running)
        return;
    VECTOR_FOREACH(cpu, meter->cpus)
        counter_read(cpu->counter, descriptor_clock_ns());
    read_locked(meter, descriptor_clock_ns());
    meter->is_running = false;
    pthread_mutex_lock(&meter->rows->totals->lock);
    cgroup_rows_mark(meter->rows, 0);
    pthread_mutex_unlock(&meter->rows->totals->lock);
}

void meter_retire(Meter *meter) {
    stop(meter);
    detach(meter);
}
