/* Counts a tracepoint's hits, and picks those to keep.
 *
 * A program on a tracepoint's event can hide hits from perf, except on a system call's. So only there does this one get
 * the record and apply the filter. Elsewhere it runs on the raw tracepoint, just after the kernel has offered the hit
 * to its perf events. One of those, the gate, has the filter and writes what passes to a small ring that nothing but
 * this program reads. */
#include "kernel/bpf_common.h"
#include "plan/probe_layout.h"

#define CURRENT_CPU 0xffffffffULL
#define PID_LEVEL_LIMIT 33
#define VERDICT_COUNT 64
#define CONTEXT_COUNT 4 /* task, soft interrupt, interrupt and NMI, which may each be writing a record */
#define SIZE_OFFSET 6   /* in a sample's header */
#define RAW_OFFSET 20   /* after the header, the period, and the raw record's size */

/* NOLINTBEGIN(performance-no-int-to-ptr) */

const volatile ProbeShape shape;

typedef struct Scratch {
    __u64 ring_head_address, ring_address, ring_seen;
    __u64 unstacked;
    __u64 verdicts[VERDICT_COUNT]; /* a cgroup's id, above a bit that tells whether it is within the target */
    char path[CGROUP_PATH_MAX];
    char bytes[2 * PROBE_VALUE_BYTES];
} Scratch;

SHARED_ARRAY(common, sizeof(ProbeCommon));
SHARED_ARRAY(words, sizeof(__u64));
SHARED_ARRAY(values, sizeof(ProbeValue));
EVENT_ARRAY(gates);
EVENT_ARRAY(outputs);

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(ProbeValue));
    __uint(value_size, sizeof(__u32));
} bins SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(Scratch));
} scratches SEC(".maps");

static __always_inline void add(__u32 word, __u64 amount) {
    __u64 *sum = element(&words, bpf_get_smp_processor_id() * PROBE_CPU_WORDS(shape.bin_count) + word);
    if (sum)
        *sum += amount;
}

static __always_inline __u64 word_at(__u64 address) {
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
    return word;
}

/* Each function that is not inlined is checked once by the verifier, and so takes kernel pointers as numbers. */
__noinline int id_in_namespace(__u64 address) {
    struct pid *pid = (struct pid *)address;
    __u64 first = address + bpf_core_field_offset(pid->numbers);
    for (__u32 level = 0, last = BPF_CORE_READ(pid, level); level < PID_LEVEL_LIMIT && level <= last; level++) {
        struct upid *number = (struct upid *)(first + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == shape.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

__noinline int is_within_target(__u64 address) {
    Scratch *scratch = element(&scratches, 0);
    if (!scratch)
        return 0;
    write_path(scratch->path, (struct cgroup *)address);
    for (__u32 i = 0; i < PROBE_CGROUP_MAX; i++) {
        if (i == shape.cgroup_length)
            return scratch->path[i] == '/' || !scratch->path[i];
        if (scratch->path[i] != shape.cgroup[i])
            return 0;
    }
    return 0;
}

/* A cgroup is known by its path, since a service gets a new one at each start. */
static __always_inline int is_target(void) {
    if (shape.cgroup_length) {
        struct cgroup *cgroup = bpf_get_current_task_btf()->cgroups->dfl_cgrp;
        Scratch *scratch = element(&scratches, 0);
        __u64 id = cgroup->kn->id;
        if (!scratch)
            return 0;
        __u64 *verdict = &scratch->verdicts[(id * 0x9e3779b97f4a7c15ULL) >> 58];
        if (*verdict >> 1 != id)
            *verdict = id << 1 | !!is_within_target(as_number(cgroup));
        return (int)(*verdict & 1);
    }
    if (!shape.task)
        return 1;
    struct task_struct *task = bpf_get_current_task_btf();
    task = shape.is_thread ? task : task->group_leader;
    int id = shape.pid_namespace ? id_in_namespace(as_number(task->thread_pid)) : task->pid;
    return id == (int)shape.task && task->start_time < shape.born_before_ns;
}

static __always_inline __u64 extend(__u64 raw, const volatile FieldAccess *field) {
    __u32 unused = 64 - 8 * field->size;
    return field->is_signed ? (__u64)((__s64)(raw << unused) >> unused) : raw << unused >> unused;
}

/* The verifier allows a context to be read at constant offsets alone. */
#define READ_IF_AT(offset) \
    if (at == (offset))    \
    asm volatile("%0 = *(u64 *)(%1 + " #offset ")" : "=r"(raw) : "r"(context))

static __always_inline __u64 argument(void *context, __u32 at) {
    __u64 raw = 0;
    READ_IF_AT(16);
    READ_IF_AT(24);
    READ_IF_AT(32);
    READ_IF_AT(40);
    READ_IF_AT(48);
    READ_IF_AT(56);
    return raw;
}

static __always_inline __u64 number_of(void *context, const volatile FieldAccess *field) {
    return field->source == SOURCE_CPU   ? bpf_get_smp_processor_id()
           : field->source == SOURCE_TID ? (__u32)bpf_get_current_pid_tgid()
                                         : extend(argument(context, field->offset), field);
}

__noinline int comm_matches(__u32 test) {
    const volatile CommGlob *glob = &shape.filter.tests[test % FILTER_TEST_LIMIT].glob;
    const __u8 *comm = (const __u8 *)bpf_get_current_task_btf()->comm;
    __u32 state = 1;
    for (int i = 0; i < COMM_BYTES - 1 && state && comm[i]; i++)
        state = (state << 1 & glob->steps[comm[i]]) | (state & glob->stars);
    return (state & glob->end) != 0;
}

static __always_inline int holds(void *context, __u32 index) {
    const volatile FilterTest *test = &shape.filter.tests[index];
    if (test->holds == HOLDS_IF_GLOB)
        return comm_matches(index);
    __u64 value = number_of(context, &test->field), operand = test->operand;
    if (test->holds == HOLDS_IF_ANY_BIT)
        return (value & operand) != 0;
    int is_less = test->field.is_signed ? (__s64)value < (__s64)operand : value < operand;
    return (test->holds & (is_less ? HOLDS_IF_LESS : value == operand ? HOLDS_IF_EQUAL : HOLDS_IF_GREATER)) != 0;
}

/* Unrolled, so that the verifier, which knows the table, cuts out all that this filter does not need. */
static __always_inline int passes(void *context) {
    __u32 next = 0;
#pragma unroll
    for (__u32 i = 0; i < FILTER_TEST_LIMIT; i++) {
        if (i == shape.filter.count)
            break;
        if (next == i)
            next = holds(context, i) ? shape.filter.tests[i].if_true : shape.filter.tests[i].if_false;
    }
    return next != FILTER_REJECT;
}

static __always_inline __u32 bucket_of(__u64 number) {
    if (number == 0)
        return BUCKET_ZERO;
    __u32 bits = 0;
    __u64 rest = number - 1;
    for (__u32 shift = 32; shift > 0; shift /= 2)
        if (rest >> shift) {
            rest >>= shift;
            bits += shift;
        }
    bits += (__u32)rest;
    return BUCKET_ONE + bits < BUCKET_COUNT ? BUCKET_ONE + bits : BUCKET_COUNT - 1;
}

/* Two CPUs may give one value two bins. The daemon adds those up. */
static __always_inline __u32 bin_of(ProbeCommon *shared, const ProbeValue *value) {
    const __u32 *known = bpf_map_lookup_elem(&bins, value);
    if (known || shared->value_count + 1 >= shape.bin_count)
        return known ? *known : 0;
    __u32 bin = (__u32)__sync_fetch_and_add(&shared->value_count, 1) + 1;
    ProbeValue *slot = element(&values, bin);
    if (!slot)
        return 0;
    *slot = *value;
    bpf_map_update_elem(&bins, value, &bin, BPF_NOEXIST);
    return bin;
}

static __always_inline int is_due(ProbeCommon *shared) {
    return shape.every == 1 || __sync_fetch_and_add(&shared->matches, 1) % shape.every == 0;
}

static __always_inline void keep(void *context, ProbeCommon *shared, ProbeValue *value) {
    if (shape.field.source == SOURCE_COMM)
        bpf_get_current_comm(value->text, COMM_BYTES);
    add(WORD_KEPT, 1);
    if (shape.breakdown == BREAKDOWN_VALUES)
        add(PROBE_WORD_COUNT + bin_of(shared, value), 1);
    else if (shape.breakdown == BREAKDOWN_HISTOGRAM && shape.field.is_signed && (__s64)value->number < 0)
        add(PROBE_WORD_COUNT + BUCKET_NEGATIVE, 1);
    else if (shape.breakdown == BREAKDOWN_HISTOGRAM) {
        add(PROBE_WORD_COUNT + bucket_of(value->number), 1);
        add(WORD_SUM_LOW, (__u32)value->number);
        add(WORD_SUM_HIGH, value->number >> 32);
    }

    __u64 stack_every = shared->stack_every;
    Scratch *scratch = stack_every ? element(&scratches, 0) : 0;
    if (scratch && scratch->unstacked++ % stack_every == 0)
        bpf_perf_event_output(context, &outputs, CURRENT_CPU, value, 0);
}

SEC("tracepoint") int on_system_call(void *context) {
    ProbeCommon *shared = element(&common, 0);
    if (!shared || !shared->is_armed || !is_target())
        return 1;
    add(WORD_HITS, 1);
    if (passes(context) && is_due(shared)) {
        ProbeValue value = {.text = {0}};
        if (shape.breakdown && shape.field.source != SOURCE_COMM)
            value.number = number_of(context, &shape.field);
        keep(context, shared, &value);
    }
    return 1; /* or perf would not see it */
}

/* Fills the first half of `bytes` from a position in the gate's ring, which has one page. */
__noinline int read_ring(__u64 position) {
    Scratch *scratch = element(&scratches, 0);
    __u64 offset = position & (shape.page_bytes - 1), first = shape.page_bytes - offset;
    if (!scratch)
        return 0;
    barrier_var(first);
    if (first >= PROBE_VALUE_BYTES)
        return (int)bpf_probe_read_kernel(scratch->bytes, PROBE_VALUE_BYTES, (void *)(scratch->ring_address + offset));
    bpf_probe_read_kernel(scratch->bytes, first, (void *)(scratch->ring_address + offset));
    bpf_probe_read_kernel(scratch->bytes + first, PROBE_VALUE_BYTES, (void *)scratch->ring_address);
    return 0;
}

static __always_inline __u64 ring_word(Scratch *scratch, __u64 position) {
    read_ring(position);
    return *(__u64 *)scratch->bytes;
}

static __always_inline void read_field(Scratch *scratch, __u64 record, ProbeValue *value) {
    __u64 raw = ring_word(scratch, record + shape.field.offset);
    if (shape.field.source == SOURCE_NUMBER) {
        value->number = extend(raw, &shape.field);
        return;
    }
    if (shape.field.source == SOURCE_LOCATED_TEXT)
        read_ring(record + (__u16)raw);
    else if (shape.field.size < PROBE_VALUE_BYTES)
        scratch->bytes[shape.field.size % PROBE_VALUE_BYTES] = '\0';
    bpf_probe_read_kernel_str(value->text, sizeof(value->text), scratch->bytes);
}

/* The ring is written backward, so its head is at the newest record. */
static __always_inline __u64 ring_head(Scratch *scratch) {
    if (!scratch->ring_address) {
        struct bpf_array *array = (struct bpf_array *)as_number(&gates);
        struct bpf_event_entry *entry = (struct bpf_event_entry *)word_at(
            (__u64)array + bpf_core_field_offset(array->ptrs) + bpf_get_smp_processor_id() * sizeof(void *));
        struct perf_buffer *ring = BPF_CORE_READ(entry, event, rb);
        struct perf_event_mmap_page *page = BPF_CORE_READ(ring, user_page);
        scratch->ring_head_address = (__u64)page + bpf_core_field_offset(page->data_head);
        scratch->ring_address = word_at((__u64)ring + bpf_core_field_offset(ring->data_pages));
    }
    return word_at(scratch->ring_head_address);
}

SEC("raw_tp") int on_tracepoint(void *context) {
    ProbeCommon *shared = element(&common, 0);
    Scratch *scratch = element(&scratches, 0);
    __u64 head = 0, unseen = 1;
    if (!shared || !scratch)
        return 0;
    if (shape.has_gates) {
        head = ring_head(scratch);
        unseen = scratch->ring_seen - head;
        scratch->ring_seen = head;
    }
    if (!shared->is_armed || !is_target())
        return 0;

    add(WORD_HITS, 1);
    for (int i = 0; i < CONTEXT_COUNT && unseen > 0; i++) {
        if (is_due(shared)) {
            ProbeValue value = {.text = {0}};
            if (shape.breakdown && shape.field.source >= SOURCE_CPU)
                value.number =
                    shape.field.source == SOURCE_CPU ? bpf_get_smp_processor_id() : (__u32)bpf_get_current_pid_tgid();
            else if (shape.breakdown && shape.field.source != SOURCE_COMM)
                read_field(scratch, head + RAW_OFFSET, &value);
            keep(context, shared, &value);
        }
        if (!shape.has_gates || unseen > shape.page_bytes)
            break;
        __u64 size = (__u16)ring_word(scratch, head + SIZE_OFFSET);
        unseen = size < unseen ? unseen - size : 0;
        head += size;
    }
    return 0;
}

/* NOLINTEND(performance-no-int-to-ptr) */
