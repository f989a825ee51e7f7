#include "sample/pool.h"

/* With its paths and segments. */
#define IMAGE_BYTES 700
#define CGROUP_BYTES 160

typedef struct CgroupRow {
    Digest digest;
    CgroupPath *path;
} CgroupRow;

int pool_init(Pool *pool) {
    *pool = (Pool){.stacks = DICT_SET_OF(StackNode), .actors = DICT_SET_OF(Actor), .cgroups = DICT_OF(CgroupRow, path)};
    return images_init(&pool->images);
}

void pool_clear(Pool *pool) {
    images_clear(&pool->images);
    dict_clear(&pool->stacks);
    actors_clear(&pool->actors);
    DICT_FOREACH(CgroupRow, row, pool->cgroups)
        cgroup_unref(row->path);
    dict_clear(&pool->cgroups);
}

size_t pool_bytes(const Pool *pool) {
    return dict_bytes(&pool->stacks) + dict_bytes(&pool->actors) + pool->cgroups.count * CGROUP_BYTES +
           pool->sampled_images * IMAGE_BYTES;
}

CgroupPath *pool_cgroup(Pool *pool, const char *path) {
    Digest digest = digest_of_text(path, 0);
    CgroupRow *row = dict_get(&pool->cgroups, &digest);
    size_t size = strlen(path) + 1;
    if (row && !row->path && (row->path = malloc(sizeof(CgroupPath) + size))) {
        row->path->references = 1;
        memcpy(row->path->text, path, size);
    }
    return row ? cgroup_ref(row->path) : NULL;
}

CgroupPath *cgroup_ref(CgroupPath *cgroup) {
    if (cgroup)
        cgroup->references++;
    return cgroup;
}

CgroupPath *cgroup_unref(CgroupPath *cgroup) {
    if (cgroup && --cgroup->references == 0)
        free(cgroup);
    return NULL;
}

static bool keep_used_cgroup(void *userdata, void *unused) {
    CgroupRow *row = userdata;
    (void)unused;
    if (row->path && row->path->references == 1)
        row->path = cgroup_unref(row->path);
    return row->path;
}

void pool_drop_cgroups(Pool *pool) {
    dict_retain(&pool->cgroups, keep_used_cgroup, NULL);
}

const Actor *actors_get(Dict *actors, const Actor *actor) {
    size_t count = actors->count;
    const Actor *found = dict_get(actors, actor);
    if (actors->count > count) {
        track_ref(actor->track);
        cgroup_ref(actor->cgroup);
    }
    return found;
}

void actor_release(Actor *actor) {
    actor->track = track_unref(actor->track);
    actor->cgroup = cgroup_unref(actor->cgroup);
}

void actors_clear(Dict *actors) {
    DICT_FOREACH(Actor, actor, *actors)
        actor_release(actor);
    dict_clear(actors);
}
