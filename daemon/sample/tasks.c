#include "sample/tasks.h"

#include "common/text.h"

#define HEAP_DISTANCE_MAX (((uint64_t)1 << 30) + ((uint64_t)1 << 16))

Tasks tasks_make(void) {
    return (Tasks){.processes = DICT_OF(Process, parent), .threads = DICT_OF(Thread, pid)};
}

void process_inherit(Process *process, const Process *parent) {
    space_unref(process->space);
    space_unref(process->data);
    process->space = parent ? space_ref(parent->space) : NULL;
    process->data = parent ? space_ref(parent->data) : NULL;
}

static void process_release(Process *process) {
    process_inherit(process, NULL);
    process->cgroup = cgroup_unref(process->cgroup);
}

void tasks_clear(Tasks *tasks) {
    DICT_FOREACH(Process, process, tasks->processes)
        process_release(process);
    dict_clear(&tasks->processes);
    dict_clear(&tasks->threads);
    tasks->kernel = space_unref(tasks->kernel);
}

void task_name_set(char name[static TASK_NAME_SIZE], const char *text) {
    size_t length = strnlen(text, TASK_NAME_SIZE - 1);
    memmove(name, text, length);
    memset(name + length, 0, TASK_NAME_SIZE - length);
}

Process *tasks_process(Tasks *tasks, int32_t pid) {
    Process *process = dict_get(&tasks->processes, &(int64_t){pid});
    if (process && process->birth == 0) {
        process->birth = ++tasks->births;
        task_name_set(process->name, pid == 0 ? "swapper" : "");
    }
    return process;
}

Thread *tasks_thread(Tasks *tasks, int32_t pid, int32_t tid) {
    Thread *thread = dict_get(&tasks->threads, &(int64_t){tid});
    if (thread && thread->pid != pid)
        *thread = (Thread){.tid = tid, .pid = pid};
    if (thread)
        thread->active_in = tasks->sweeps;
    return thread;
}

int tasks_fork(Tasks *tasks, int32_t pid, int32_t tid, int32_t parent_pid, int32_t parent_tid, bool inherits) {
    const Thread *maker = tasks_thread(tasks, parent_pid, parent_tid);
    Thread fresh = {.tid = tid, .pid = pid, .active_in = tasks->sweeps};
    if (maker)
        task_name_set(fresh.name, maker->name);
    Thread *thread = tasks_thread(tasks, pid, tid);
    if (!thread)
        return -ENOMEM;
    *thread = fresh;
    if (pid == parent_pid || pid != tid)
        return 0;

    Process *process = tasks_process(tasks, pid);
    if (!process)
        return -ENOMEM;
    const Process *parent = inherits ? dict_find(&tasks->processes, &(int64_t){parent_pid}) : NULL;
    process_release(process);
    *process = (Process){.pid = pid, .parent = parent_pid, .birth = ++tasks->births};
    task_name_set(process->name, fresh.name);
    if (parent) {
        process_inherit(process, parent);
        process->described = parent->described;
    }
    return 0;
}

int tasks_rename(Tasks *tasks, int32_t pid, int32_t tid, const char *name, bool by_exec) {
    Thread *thread = tasks_thread(tasks, pid, tid);
    Process *process = tasks_process(tasks, pid);
    if (!thread || !process)
        return -ENOMEM;
    task_name_set(thread->name, name);
    if (pid == tid)
        task_name_set(process->name, name);
    if (by_exec) {
        thread->exited = false; /* another thread's exec ends the leader, and takes its id */
        process_inherit(process, NULL);
        process->described = true;
        process->birth = ++tasks->births;
        process->cgroup_due_ns = process->cgroup_period_ns = 0;
    }
    return 0;
}

void tasks_exit(Tasks *tasks, int32_t tid) {
    Thread *thread = dict_find(&tasks->threads, &(int64_t){tid});
    if (thread) {
        thread->exited = true;
        thread->active_in = tasks->sweeps;
        tasks->exits++;
    }
}

static bool is_anonymous(const char *path) {
    static const char *const prefixes[] = {"//anon",    "[heap]",         "[stack", "[anon",
                                           "/dev/zero", "/anon_hugepage", "/SYSV",  "/memfd:doublemapper"};
    for (size_t i = 0; i < ELEMENTS(prefixes); i++)
        if (text_after(path, prefixes[i]))
            return true;
    return !path[0];
}

void process_make_jit(const Process *process, Images *images, Mapping *mapping) {
    ImageKey key = {IMAGE_JIT, .inode = (uint64_t)process->pid, .generation = process->birth,
                    .base = mapping->start & ~LOCATION_OFFSET_MASK};
    mapping->offset = mapping->start;
    mapping->image = images_get(images, &key, "[jit]");
}

/* The kernel tells of a heap's first piece before it knows it as the heap. It lies at random just above the program. */
static bool begins_heap(const Process *process, uint64_t start) {
    const Mapping *below = space_below(process->data, start);
    return below && process->space && process->space->mappings.count > 0 &&
           below->image == process->space->mappings.items->image && start - below->end <= HEAP_DISTANCE_MAX;
}

static int map_data(Process *process, Images *images, const MappingNews *news) {
    Mapping mapping = {.start = news->start, .end = news->end, .offset = news->offset, .is_shared = news->shared};
    ImageKey key = news->key;
    const char *path = news->path;
    bool is_nameless = !path[0] || streq(path, "//anon");
    const Mapping *before = is_nameless ? space_find(process->data, news->start - 1) : NULL;
    if (before && !before->is_shared && images->list.items[before->image]->key.kind == IMAGE_FILE) {
        mapping.image = before->image;
        mapping.offset = before->offset + news->start - before->start;
        mapping.is_past_file = true;
        return space_map(&process->data, mapping);
    }

    if (is_nameless)
        path = path[0] && begins_heap(process, news->start) ? "[heap]" : ANONYMOUS_NAME;
    key.kind = is_anonymous(path) || path[0] == '[' ? IMAGE_DATA : IMAGE_FILE;
    /* In place of an offset, such a record has an address. */
    if (key.kind == IMAGE_DATA && !news->shared) {
        key = (ImageKey){.kind = IMAGE_DATA};
        mapping.offset = 0;
    }
    mapping.image = images_get(
        images, &key, text_after(path, "/dev/zero") || text_after(path, "/anon_hugepage") ? ANONYMOUS_NAME : path);
    return space_map(&process->data, mapping);
}

int process_map(Process *process, Images *images, const MappingNews *news) {
    Mapping mapping = {.start = news->start, .end = news->end, .offset = news->offset};
    ImageKey key = news->key;
    const char *path = news->path;
    if (!news->executable)
        return map_data(process, images, news);
    if (process->data && space_map(&process->data, mapping) == -ENOMEM) /* without an image, it removes */
        return -ENOMEM;

    if (is_anonymous(path)) {
        process_make_jit(process, images, &mapping);
        return space_map(&process->space, mapping);
    }
    if (path[0] == '[') {
        /* A 32-bit task's vdso is not the one that this process has. */
        key = (ImageKey){streq(path, "[vdso]") && news->start > UINT32_MAX ? IMAGE_VDSO : IMAGE_UNKNOWN,
                         .build_id = key.build_id};
        mapping.offset = 0;
    } else
        key.kind = IMAGE_FILE;
    mapping.image = images_get(images, &key, path);
    return space_map(&process->space, mapping);
}

int tasks_map_kernel(Tasks *tasks, Images *images, const MappingNews *news) {
    Mapping mapping = {.start = news->start, .end = news->end, .open_due_ns = INT64_MAX};
    ImageKey key = {IMAGE_MODULE, .build_id = news->key.build_id};
    const char *path = news->path, *origin = text_after(path, KERNEL_NAME);
    /* In place of an offset, the kernel's record has the address of the symbol that ends its name. */
    if (origin) {
        key.kind = IMAGE_KERNEL;
        path = origin;
        mapping.start = news->offset > 0 && news->offset < news->end ? news->offset : news->start;
    }
    if (mapping.start <= UINT16_MAX) /* the recorder was not shown the addresses */
        return 0;
    mapping.image = images_get(images, &key, path);
    return space_map(&tasks->kernel, mapping);
}

typedef struct Sweep {
    Tasks *tasks;
    bool idle_too;
} Sweep;

static bool keep_thread(void *row, void *userdata) {
    const Thread *thread = row;
    const Sweep *sweep = userdata;
    if (thread->active_in != sweep->tasks->sweeps && (thread->exited || sweep->idle_too))
        return false;
    Process *process = dict_find(&sweep->tasks->processes, &(int64_t){thread->pid});
    if (process)
        process->kept = true;
    return true;
}

static bool keep_process(void *row, void *unused) {
    Process *process = row;
    bool kept = process->kept;
    (void)unused;
    if (!kept)
        process_release(process);
    process->kept = false;
    return kept;
}

void tasks_sweep(Tasks *tasks, bool idle_too) {
    dict_retain(&tasks->threads, keep_thread, &(Sweep){tasks, idle_too});
    dict_retain(&tasks->processes, keep_process, NULL);
    tasks->sweeps++;
    tasks->exits = 0;
}

void tasks_distrust(Tasks *tasks) {
    DICT_FOREACH(Process, process, tasks->processes) {
        process->described = false;
        process->maps_due_ns = process->cgroup_due_ns = 0;
    }
    DICT_FOREACH(Thread, thread, tasks->threads) {
        thread->asked_for_name = false;
        task_name_set(thread->name, "");
    }
}

static void mark_space(const Space *space, uint8_t *used) {
    for (size_t i = 0; space && i < space->mappings.count; i++)
        used[space->mappings.items[i].image] = 1;
}

void tasks_mark_images(const Tasks *tasks, uint8_t *used) {
    mark_space(tasks->kernel, used);
    DICT_FOREACH(Process, process, tasks->processes) {
        mark_space(process->space, used);
        mark_space(process->data, used);
    }
}
