/* What the rows of all slices share, and name by index: images, call stacks, and who was running. */
#pragma once

#include "common/hash.h"
#include "sample/track.h"
#include "symbol/image.h"

#define TASK_NAME_SIZE 16

typedef struct CgroupPath {
    atomic_uint references;
    char text[];
} CgroupPath;

/* A thread as one track saw it. */
typedef struct Actor {
    Track *track;
    CgroupPath *cgroup; /* or NULL */
    int32_t pid, tid;
    char process[TASK_NAME_SIZE], thread[TASK_NAME_SIZE]; /* padded with NULs */
} Actor;

/* Stacks form a tree. A stack's number is its innermost node's index + 1, and 0 is the empty one. */
typedef struct StackNode {
    Location location;
    uint64_t caller;
} StackNode;

typedef struct Pool {
    Images images;
    Dict stacks, actors, cgroups;
    size_t sampled_images; /* at the last collection */
    uint64_t generation;   /* grows when indexes change */
} Pool;

int pool_init(Pool *pool);
void pool_clear(Pool *pool);

/* What thinning could free. Images that are only mapped are the tasks', not the history's. */
size_t pool_bytes(const Pool *pool);

/* Gives a reference, or NULL. */
CgroupPath *pool_cgroup(Pool *pool, const char *path);
CgroupPath *cgroup_ref(CgroupPath *cgroup);
CgroupPath *cgroup_unref(CgroupPath *cgroup);

/* Drops the paths that nobody else refers to. */
void pool_drop_cgroups(Pool *pool);

/* Finds or adds one in a set that holds references for its actors. */
const Actor *actors_get(Dict *actors, const Actor *actor);
void actor_release(Actor *actor);
void actors_clear(Dict *actors);
