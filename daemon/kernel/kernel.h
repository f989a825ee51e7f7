/* Every call that needs privilege. The opener does them, in a process of its own, so requests and results are plain
 * data and descriptors, in batches. Any thread may call; all of them can block, so the interval thread never does. */
#pragma once

#include <linux/perf_event.h>

#include "common/buffer.h"
#include "common/debug_files.h"
#include "common/string_list.h"
#include "plan/cgroup_layout.h"
#include "plan/probe_layout.h"
#include "settings/paths.h"

#define ADMIN_GROUP "perfstatd-admin"
#define READ_GROUP "perfstatd-read"

/* Errors that perf_event_open() never gives. */
#define KERNEL_REFUSED EPROTONOSUPPORT /* the opener does not allow it */
#define KERNEL_UNREACHABLE ENOTCONN    /* the opener does not answer */

typedef struct OpenRequest {
    struct perf_event_attr attr;
    int32_t tid; /* -1 for every task on `cpu`, 0 for the thread that opens */
    int32_t cpu; /* -1 for wherever `tid` runs */
    /* Starts a kernel group. The first request of a group that opens becomes its leader, and only the leader keeps
     * attr.disabled and attr.pinned. */
    bool first;
} OpenRequest;

/* Fills `results` with a descriptor or a negative errno for each request. One failure does not stop the others. */
void kernel_open_events(const OpenRequest *requests, size_t count, int *results);

/* Loads and attaches the BPF program that counts by cgroup. -ESRCH for a kernel without BTF. */
int kernel_load_meter(const MeterShape *shape, int fds[static METER_FD_COUNT]);

/* The same for a probe, whose gates must be open by now. */
int kernel_load_probe(const ProbeShape *shape, int fds[static PROBE_FD_COUNT]);

/* Puts events in a map of either. */
int kernel_feed_map(int map_fd, const uint32_t *indexes, const int *fds, size_t count);

/* Gives a tracepoint's event a filter, which newer kernels allow the privileged alone. */
int kernel_set_filter(int fd, const char *filter);

typedef struct Task {
    uint64_t start_time;                  /* tells it from a later task with the same id */
    uint64_t thread_ticks, process_ticks; /* CPU time */
    pid_t process;
    bool exited;         /* this thread has */
    bool process_exited; /* and every other thread of its process */
} Task;

typedef VECTOR(pid_t) ThreadList;

/* -ESRCH if there is no such task. With `threads`, lists those of its process in rising order; -EAGAIN if they changed
 * meanwhile. */
int kernel_describe_task(pid_t tid, Task *task, ThreadList *threads);

typedef enum TaskPart {
    TASK_NAME,
    TASK_CGROUP,
    TASK_MAPS,
} TaskPart;

/* Appends that file of /proc. */
int kernel_read_task(pid_t tid, TaskPart part, Buffer *text);

typedef enum MappedRole {
    MAPPED_ITSELF,
    MAPPED_DEBUG_FILE, /* inside the task's root */
    MAPPED_JIT_MAP,    /* the same, and the task's user's own */
} MappedRole;

/* A file that belongs to one mapping of a task. Only an ELF file or a JIT map is ever opened. */
typedef struct MappedFile {
    int32_t tid;
    uint32_t role;
    uint64_t start, end;
    uint64_t device, inode; /* as the kernel named them for the mapping */

    uint32_t debug_place;
    BuildId build_id;
    char debug_link[NAME_MAX + 1];
} MappedFile;

/* Each gives a descriptor, or -ETIME if the filesystem does not answer. */
int kernel_open_mapped(const MappedFile *file);
int kernel_open_kallsyms(void);

/* Only in a daemon that was started to replay a recording. */
int kernel_open_recorded(const char *path);

/* Names read "subsystem:event". -ENOENT for no such tracepoint, -ENODEV for a kernel without tracefs. */
int kernel_find_tracepoint(const char *name, uint64_t *ret_id);
int kernel_list_tracepoints(StringList *names);
int kernel_read_tracepoint(const char *name, Buffer *format);

/* What decides whether an open is allowed. */
typedef struct Privileges {
    int paranoid;
    bool perfmon; /* CAP_PERFMON */
    bool admin;   /* CAP_SYS_ADMIN */
    int64_t max_sample_rate;
    int64_t lockable_bytes; /* of rings, for each online CPU */
} Privileges;

Privileges kernel_privileges(void);

/* Returns once the opener has closed its own copies of the descriptors that it gave. */
void kernel_sync(void);

/* Each appends. The bundle is that of sources_bundle(). */
int kernel_read_configuration(Buffer *bundle);

/* A missing drop-in is empty, and a missing token is made. */
int kernel_read_own(OwnFile file, Buffer *text);

/* Only a file that the administrator's files name as a key. */
int kernel_read_key_file(const char *path, Buffer *text);

/* Replaces a drop-in whole or not at all. An empty one is deleted. */
int kernel_write_own(OwnFile file, const Buffer *text);
