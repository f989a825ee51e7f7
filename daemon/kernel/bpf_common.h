/* What both BPF programs use. */
#pragma once

#include "kernel/bpf_base.h"
#include "plan/cgroup_layout.h"

#define DEEPEST_LEVEL 64

/* The kernel keeps the helpers that read counters and names for programs that say this. */
char program_license[] SEC("license") = "Dual MIT/GPL";

#define SHARED_ARRAY(name, bytes)          \
    struct {                               \
        __uint(type, BPF_MAP_TYPE_ARRAY);  \
        __uint(map_flags, BPF_F_MMAPABLE); \
        __uint(key_size, sizeof(__u32));   \
        __uint(value_size, bytes);         \
    } name SEC(".maps")

#define EVENT_ARRAY(name)                            \
    struct {                                         \
        __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); \
        __uint(key_size, sizeof(__u32));             \
        __uint(value_size, sizeof(__u32));           \
    } name SEC(".maps")

static __always_inline void *element(void *array, __u32 index) {
    return bpf_map_lookup_elem(array, &index);
}

/* Makes the verifier forget what a pointer is. */
static __always_inline __u64 as_number(const void *pointer) {
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &pointer);
    return address;
}

static __always_inline void write_path(char *path, struct cgroup *cgroup) {
    const char *names[CGROUP_DEPTH_LIMIT] = {0};
    struct cgroup_subsys_state *at = &cgroup->self;
    for (int i = 0, level = BPF_CORE_READ(cgroup, level); i < DEEPEST_LEVEL && level - i > CGROUP_DEPTH_LIMIT; i++)
        at = BPF_CORE_READ(at, parent);
    for (int i = 0; i < CGROUP_DEPTH_LIMIT; i++) {
        struct cgroup_subsys_state *parent = BPF_CORE_READ(at, parent);
        names[i] = parent ? BPF_CORE_READ(at, cgroup, kn, name) : 0;
        at = parent;
    }

    __u64 end = 0;
    path[0] = '/';
    path[1] = '\0';
    for (int i = CGROUP_DEPTH_LIMIT - 1; i >= 0; i--) {
        barrier_var(end);
        if (end >= CGROUP_PATH_MAX - CGROUP_NAME_BYTES)
            return;
        if (!names[i])
            continue;
        path[end] = '/';
        long size = bpf_probe_read_kernel_str(path + end + 1, CGROUP_NAME_BYTES, names[i]);
        if (size <= 0)
            return;
        end += size;
    }
}
