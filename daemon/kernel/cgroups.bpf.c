/* Reads a CPU's counters whenever another cgroup begins to run there, and adds the increase to the one that ran. */
#include "kernel/bpf_common.h"

#define PROBES_FOR_A_SLOT 64

const volatile MeterShape shape;

SHARED_ARRAY(cpus, sizeof(CpuMeter));
SHARED_ARRAY(states, sizeof(SlotState));
SHARED_ARRAY(paths, CGROUP_PATH_MAX);
SHARED_ARRAY(sums, sizeof(__u64));
EVENT_ARRAY(events);

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u32));
} slots SEC(".maps");

static __always_inline CpuMeter *this_cpu(void) {
    return element(&cpus, bpf_get_smp_processor_id());
}

/* On arm64 an atomic addition orders memory only if its result is used. */
static __always_inline void step(__u64 *word) {
    __u64 before = __sync_fetch_and_add(word, 1);
    barrier_var(before);
}

static __always_inline __u32 if_still_own(__u32 slot, __u64 id) {
    const SlotState *state = element(&states, slot);
    return state && state->cgroup_id == id ? slot : SLOT_OTHER;
}

static __always_inline void end_slot(__u32 slot) {
    SlotState *state = element(&states, slot);
    if (state)
        __sync_val_compare_and_swap(&state->state, SLOT_NAMED, SLOT_GONE);
}

/* A function of its own, which the verifier checks once. It takes the cgroup as a number for that reason. */
__noinline int add_slot(__u64 address) {
    struct cgroup *cgroup = (struct cgroup *)address; /* NOLINT(performance-no-int-to-ptr) */
    CpuMeter *cpu = this_cpu();
    __u64 id = BPF_CORE_READ(cgroup, kn, id);
    SlotState *state = 0;
    __u32 slot = SLOT_OTHER;
    if (!cpu)
        return SLOT_OTHER;
    for (int probe = 0; probe < PROBES_FOR_A_SLOT && !state; probe++) {
        slot = FIXED_SLOT_COUNT + cpu->cursor++ % (shape.slot_count - FIXED_SLOT_COUNT);
        state = element(&states, slot);
        if (state && (state->state != SLOT_FREE ||
                      __sync_val_compare_and_swap(&state->state, SLOT_FREE, SLOT_TAKEN) != SLOT_FREE))
            state = 0;
    }
    char *path = element(&paths, slot);
    if (!state || !path) {
        cpu->overflows++;
        return SLOT_OTHER;
    }

    write_path(path, cgroup);
    state->cgroup_id = id;
    step(&state->state);
    if (bpf_map_update_elem(&slots, &id, &slot, BPF_NOEXIST) == 0)
        return (int)slot;
    /* Another CPU was faster. */
    end_slot(slot);
    const __u32 *theirs = bpf_map_lookup_elem(&slots, &id);
    return theirs ? (int)if_still_own(*theirs, id) : SLOT_OTHER;
}

/* An exiting task runs on for a moment in a cgroup that has been removed. */
static __always_inline __u32 slot_of(struct cgroup *cgroup, __u64 id) {
    const __u32 *known = bpf_map_lookup_elem(&slots, &id);
    return known                             ? if_still_own(*known, id)
           : cgroup->self.flags & CSS_ONLINE ? (__u32)add_slot(as_number(cgroup))
                                             : SLOT_OTHER;
}

static __always_inline void advance(__u64 *sum, __u64 *last, __u64 value) {
    __s64 increase = (__s64)(value - *last);
    if (increase > 0) {
        *sum += increase;
        *last = value;
    }
}

static __always_inline void charge(CpuMeter *cpu, __u32 switch_events) {
    __u32 number = bpf_get_smp_processor_id();
    __u64 *sum = element(&sums, number * shape.slot_count + (cpu->cgroup_id ? (__u32)cpu->slot : SLOT_IDLE));
    for (__u32 i = 0; sum && i < CGROUP_EVENT_LIMIT && i < shape.event_count; i++) {
        struct bpf_perf_event_value value;
        if (bpf_perf_event_read_value(&events, (__u64)number * shape.event_count + i, &value, sizeof(value)) != 0)
            continue;
        /* The kernel counts a switch just after this, and it belongs to the task that leaves. */
        advance(&sum[TIME_WORD_COUNT + i], &cpu->last[TIME_WORD_COUNT + i], value.counter + (switch_events >> i & 1));
        advance(&sum[WORD_ENABLED], &cpu->last[WORD_ENABLED], value.enabled);
        advance(&sum[WORD_RUNNING], &cpu->last[WORD_RUNNING], value.running);
    }
}

static __always_inline int enter(struct task_struct *task, __u32 switch_events) {
    CpuMeter *cpu = this_cpu();
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;
    __u64 id = task->pid == 0 ? 0 : cgroup->kn->id;
    if (!cpu || cpu->cgroup_id == id || cpu->sequence % 2)
        return 0;

    step(&cpu->sequence);
    if (cpu->is_started)
        charge(cpu, switch_events);
    cpu->slot = id == 0 ? SLOT_IDLE : slot_of(cgroup, id);
    cpu->cgroup_id = id;
    step(&cpu->sequence);
    return 0;
}

#define ARGUMENT(index) ((void *)context[index]) /* NOLINT(performance-no-int-to-ptr) */

SEC("tp_btf/sched_switch") int on_switch(__u64 *context) {
    return enter(ARGUMENT(2), shape.switch_events);
}

/* A task that moves itself is noticed at once, and one that is moved while it runs at its CPU's next tick. */
SEC("tp_btf/cgroup_attach_task") int on_move(__u64 *context) {
    return enter(bpf_get_current_task_btf(), 0);
}

SEC("tp_btf/hrtimer_expire_entry") int on_tick(__u64 *context) {
    return enter(bpf_get_current_task_btf(), 0);
}

SEC("tp_btf/cgroup_mkdir") int on_make(__u64 *context) {
    struct cgroup *cgroup = ARGUMENT(0);
    if (cgroup->root->hierarchy_id == 0)
        slot_of(cgroup, cgroup->kn->id);
    return 0;
}

/* One that never ran gets a slot too, to carry the news. */
SEC("tp_btf/cgroup_rmdir") int on_remove(__u64 *context) {
    struct cgroup *cgroup = ARGUMENT(0);
    __u64 id = cgroup->kn->id;
    if (cgroup->root->hierarchy_id != 0)
        return 0;
    const __u32 *known = bpf_map_lookup_elem(&slots, &id);
    __u32 slot = known ? if_still_own(*known, id) : (__u32)add_slot(as_number(cgroup));
    bpf_map_delete_elem(&slots, &id);
    end_slot(slot);
    return 0;
}
