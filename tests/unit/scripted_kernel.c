#include "scripted_kernel.h"

#include "kernel/descriptor.h"

Script script;

void script_reset(void) {
    VECTOR_CLEAR(script.events);
    VECTOR_CLEAR(script.threads);
    script = (Script){
        .now_ns = 1,
        .counters = 64,
        .free_counters = 64,
        .descriptor_limit = SIZE_MAX,
        .privileges = {.paranoid = 2, .perfmon = true, .admin = true},
    };
}

static bool is_hardware(const struct perf_event_attr *attr) {
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

/* The members of a group follow its leader. */
static size_t group_size(int leader) {
    size_t end = (size_t)leader + 1;
    while (end < script.events.count && script.events.items[end].leader == leader)
        end++;
    return end - (size_t)leader;
}

static unsigned hardware_members(int leader) {
    unsigned count = 0;
    for (size_t i = 0; i < group_size(leader); i++)
        count += is_hardware(&script.events.items[(size_t)leader + i].attr);
    return count;
}

static void schedule_pinned(int leader) {
    ScriptedEvent *event = &script.events.items[leader];
    event->in_error = event->enabled && event->attr.pinned && hardware_members(leader) > script.free_counters;
}

void script_run(int64_t wall_ns, uint64_t due_ns, uint64_t running_ns, uint64_t count) {
    script.now_ns += wall_ns;
    SCRIPT_FOREACH_OPEN(event) {
        const ScriptedEvent *leader = &script.events.items[event->leader];
        if (leader == event && !event->in_error)
            schedule_pinned(event->leader);
        if (!leader->enabled || leader->in_error || event->dead)
            continue;
        event->enabled_ns += due_ns;
        if (hardware_members(event->leader) <= script.free_counters) {
            event->running_ns += running_ns;
            event->value += count;
        }
    }
}

void script_kill_cpu(int cpu) {
    SCRIPT_FOREACH_OPEN(event)
        if (event->cpu == cpu) {
            event->dead = true;
            event->leader = (int)(event - script.events.items);
        }
}

static int open_event(const OpenRequest *request, int leader) {
    if (script.refusal)
        return -script.refusal;
    int verdict =
        script.judge ? script.judge(&request->attr, leader < 0 ? NULL : &script.events.items[leader].attr) : 0;
    if (verdict)
        return -verdict;
    if ((request->attr.inherit_thread && script.lacks_inherit_thread) ||
        (leader >= 0 && is_hardware(&request->attr) && hardware_members(leader) >= script.counters))
        return -EINVAL;

    int fd = (int)script.events.count;
    ScriptedEvent event = {.open = true, .attr = request->attr, .cpu = request->cpu, .tid = request->tid};
    event.leader = leader < 0 ? fd : leader;
    event.enabled = !request->attr.disabled;
    if (!VECTOR_PUSH(script.events, event))
        return -ENOMEM;
    script.open_count++;
    script.opens++;
    schedule_pinned(event.leader);
    return fd;
}

void kernel_open_events(const OpenRequest *requests, size_t count, int *results) {
    int leader = -1;
    for (size_t i = 0; i < count; i++) {
        leader = requests[i].first ? -1 : leader;
        results[i] = open_event(&requests[i], leader);
        leader = leader < 0 ? MAX(results[i], -1) : leader;
    }
    if (script.after_open)
        script.after_open();
}

int kernel_describe_task(pid_t tid, Task *task, ThreadList *threads) {
    (void)tid;
    if (!script.task_exists)
        return -ESRCH;
    *task = script.task;
    if (threads) {
        threads->count = 0;
        VECTOR_FOREACH(thread, script.threads)
            if (!VECTOR_PUSH(*threads, *thread))
                return -ENOMEM;
    }
    return 0;
}

int kernel_find_tracepoint(const char *name, uint64_t *ret_id) {
    *ret_id = 300;
    return streq(name, "sched:sched_wakeup") ? 0 : -ENOENT;
}

int kernel_list_tracepoints(StringList *names) {
    return string_list_add(names, "sched:sched_wakeup");
}

Privileges kernel_privileges(void) {
    return script.privileges;
}

ssize_t descriptor_read(int fd, void *values, size_t size) {
    int leader_fd = script.events.items[fd].leader;
    const ScriptedEvent *leader = &script.events.items[leader_fd];
    size_t count = group_size(leader_fd), needed = (3 + count) * sizeof(uint64_t);
    if (script.events.items[fd].in_error)
        return 0;
    if (!(leader->attr.read_format & PERF_FORMAT_GROUP)) {
        memcpy(values, (uint64_t[]){leader->value, leader->enabled_ns, leader->running_ns}, MIN(size, 24));
        return (ssize_t)MIN(size, 24);
    }
    if (size < needed)
        return -ENOSPC;

    uint64_t *out = values;
    *out++ = count;
    *out++ = leader->enabled_ns;
    *out++ = leader->running_ns;
    for (size_t i = 0; i < count; i++)
        *out++ = leader[i].value;
    return (ssize_t)needed;
}

int descriptor_enable(int fd) {
    script.events.items[fd].enabled = true;
    schedule_pinned(fd);
    return 0;
}

int descriptor_disable(int fd) {
    script.events.items[fd].enabled = false;
    return 0;
}

int descriptor_redirect(int fd, int ring_fd) {
    return script.events.items[fd].cpu == script.events.items[ring_fd].cpu ? 0 : -EINVAL;
}

/* A ring that stays empty. */
int kernel_load_meter(const MeterShape *shape, int fds[static METER_FD_COUNT]) {
    (void)shape, (void)fds;
    return -ENOSYS;
}

int kernel_feed_map(int map_fd, const uint32_t *indexes, const int *fds, size_t count) {
    (void)map_fd, (void)indexes, (void)fds, (void)count;
    return -ENOSYS;
}

int kernel_load_probe(const ProbeShape *shape, int fds[static PROBE_FD_COUNT]) {
    (void)shape, (void)fds;
    return -ENOSYS;
}

int kernel_set_filter(int fd, const char *filter) {
    (void)fd, (void)filter;
    return -ENOSYS;
}

int descriptor_map(int fd, size_t size, bool drained, void **ret) {
    (void)fd, (void)size, (void)drained;
    return (*ret = calloc(1, sizeof(struct perf_event_mmap_page))) ? 0 : -ENOMEM;
}

void descriptor_unmap(void *page, size_t size) {
    (void)size;
    free(page);
}

size_t descriptor_set_aside(size_t wanted) {
    return MIN(wanted, script.descriptor_limit);
}

size_t descriptor_lockable_bytes(size_t cpus, size_t bytes_a_cpu) {
    return cpus * bytes_a_cpu;
}

void descriptor_close(int fd) {
    if (!script.events.items[fd].open)
        abort();
    script.events.items[fd].open = false;
    script.open_count--;
}

void descriptor_close_later(int fd) {
    descriptor_close(fd);
}

void descriptor_wait_closed(void) {
}

size_t descriptor_allowance(size_t events) {
    (void)events;
    return script.descriptor_limit;
}

int64_t descriptor_clock_ns(void) {
    return script.now_ns;
}
