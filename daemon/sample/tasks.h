/* The processes and threads as they were at the time of the record that is being decoded. */
#pragma once

#include "sample/pool.h"
#include "symbol/space.h"

typedef struct Process {
    int64_t pid;
    int32_t parent;
    char name[TASK_NAME_SIZE];
    Space *space, *data; /* its code, and its other mappings */
    CgroupPath *cgroup;
    uint64_t birth; /* tells it from others with its id, and from itself before an exec */

    /* For one that is alive, and can be asked about. */
    bool described; /* no mapping is missing */
    int64_t maps_due_ns, cgroup_due_ns, cgroup_period_ns;
    bool kept;
} Process;

typedef struct Thread {
    int64_t tid;
    int32_t pid;
    char name[TASK_NAME_SIZE];
    bool asked_for_name, exited;
    uint64_t active_in; /* the sweep after which it last did anything */
    uint32_t actor;     /* a guess at its index */
} Thread;

typedef struct Tasks {
    Dict processes, threads;
    Space *kernel;
    uint64_t births, sweeps;
    size_t exits; /* since the last sweep */
} Tasks;

/* A mapping, as a record or /proc tells of it. */
typedef struct MappingNews {
    uint64_t start, end, offset;
    ImageKey key; /* without its kind */
    bool executable;
    const char *path;
    bool shared;
} MappingNews;

Tasks tasks_make(void);
void tasks_clear(Tasks *tasks);

/* Both add what is new. A pointer lasts until another of its kind is added. */
Process *tasks_process(Tasks *tasks, int32_t pid);
Thread *tasks_thread(Tasks *tasks, int32_t pid, int32_t tid);

int tasks_fork(Tasks *tasks, int32_t pid, int32_t tid, int32_t parent_pid, int32_t parent_tid, bool inherits);
int tasks_rename(Tasks *tasks, int32_t pid, int32_t tid, const char *name, bool by_exec);
void tasks_exit(Tasks *tasks, int32_t tid);

int process_map(Process *process, Images *images, const MappingNews *news);

/* Takes the mappings of `parent` in place of its own, or none if that is NULL. */
void process_inherit(Process *process, const Process *parent);

/* Takes the mapping for code that the process made, which a JIT map may name. */
void process_make_jit(const Process *process, Images *images, Mapping *mapping);

int tasks_map_kernel(Tasks *tasks, Images *images, const MappingNews *news);

/* Forgets threads that exited before the last sweep, or with `idle_too` that did nothing since, and processes without
 * one. A thread is sampled after its exit is announced, so none goes at once. */
void tasks_sweep(Tasks *tasks, bool idle_too);

/* After records were lost. */
void tasks_distrust(Tasks *tasks);

/* Sets the byte of each image that is mapped. */
void tasks_mark_images(const Tasks *tasks, uint8_t *used);

void task_name_set(char name[static TASK_NAME_SIZE], const char *text);
