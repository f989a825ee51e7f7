/* What a BPF program needs of the kernel's headers, so that one object serves every architecture and kernel. */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16, __be16;
typedef unsigned int __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;

enum {
    BPF_MAP_TYPE_HASH = 1,
    BPF_MAP_TYPE_ARRAY = 2,
    BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
    BPF_MAP_TYPE_PERCPU_ARRAY = 6,
    BPF_NOEXIST = 1,
    BPF_F_MMAPABLE = 1 << 10,
};

struct bpf_perf_event_value {
    __u64 counter, enabled, running;
};

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* libbpf finds these fields by name in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
    const char *name;
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    unsigned int flags;
    struct cgroup_subsys_state *parent;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup {
    struct cgroup_subsys_state self;
    int level;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct task_struct {
    int pid;
    char comm[16];
    struct css_set *cgroups;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    __u64 start_time;
};

struct perf_event_mmap_page {
    __u64 data_head;
};

struct perf_buffer {
    struct perf_event_mmap_page *user_page;
    void *data_pages[0];
};

struct perf_event {
    struct perf_buffer *rb;
};

struct bpf_array {
    void *ptrs[0];
};

struct bpf_event_entry {
    struct perf_event *event;
};
#pragma clang attribute pop

#define CSS_ONLINE 2
