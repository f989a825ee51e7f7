#include "kernel/opener.h"

#include <sys/resource.h>

#include "kernel/privileged.h"
#include "pmu/topology.h"
#include "settings/sources.h"

#define REQUEST_BODY_MAX DOCUMENT_FILE_MAX

static int open_events(const Buffer *body, Message *reply) {
    size_t count = body->size / sizeof(OpenRequest);
    int results[MESSAGE_FD_LIMIT];
    if (count > MESSAGE_FD_LIMIT || body->size % sizeof(OpenRequest) != 0)
        return -EINVAL;
    privileged_open_events((const OpenRequest *)(const void *)body->data, count, results);
    for (size_t i = 0; i < count; i++) {
        if (results[i] >= 0)
            reply->fds[reply->fd_count++] = results[i];
        buffer_add(&reply->body, &(int32_t){MIN(results[i], 0)}, sizeof(int32_t));
    }
    return 0;
}

static int describe_task(pid_t tid, bool with_threads, Buffer *out) {
    Task task = {0};
    ThreadList threads = {0};
    int r = tid > 0 ? privileged_describe_task(tid, &task, with_threads ? &threads : NULL) : -EINVAL;
    buffer_add(out, &task, sizeof(task));
    buffer_add(out, threads.items, threads.count * sizeof(pid_t));
    VECTOR_CLEAR(threads);
    return r;
}

static int list_tracepoints(Buffer *out) {
    CLEANUP(string_list_clear) StringList names = {0};
    int r = privileged_list_tracepoints(&names);
    VECTOR_FOREACH(name, names)
        buffer_add(out, *name, strlen(*name) + 1);
    return r;
}

static int give(int fd, Message *reply) {
    if (fd >= 0)
        reply->fds[reply->fd_count++] = fd;
    return MIN(fd, 0);
}

static int open_mapped(const Buffer *body, Message *reply) {
    MappedFile file;
    if (body->size != sizeof(file))
        return -EINVAL;
    memcpy(&file, body->data, sizeof(file));
    reply->device = file.device;
    return give(privileged_open_mapped(&file), reply);
}

static int read_task(const Message *request, Buffer *out) {
    uint32_t part;
    if (request->body.size != sizeof(part))
        return -EINVAL;
    memcpy(&part, request->body.data, sizeof(part));
    return privileged_read_task(request->argument, (TaskPart)part, out);
}

static int feed_map(const Message *request) {
    size_t count = request->body.size / sizeof(uint32_t);
    return request->fd_count != 1 + count
               ? -EINVAL
               : privileged_feed_map(request->fds[0], (const uint32_t *)(const void *)request->body.data,
                                     request->fds + 1, count);
}

static int dispatch(const Paths *paths, Message *request, Message *reply) {
    const char *text = buffer_text(&request->body);
    bool is_own_file = request->argument >= 0 && request->argument < OWN_FILE_COUNT;
    if (!text)
        return -ENOMEM;

    switch (request->code) {
    case OPERATION_OPEN_EVENTS:
        return open_events(&request->body, reply);
    case OPERATION_PRIVILEGES: {
        Privileges privileges = privileged_privileges();
        buffer_add(&reply->body, &privileges, sizeof(privileges));
        return 0;
    }
    case OPERATION_DESCRIBE_TASK:
    case OPERATION_LIST_THREADS:
        return describe_task(request->argument, request->code == OPERATION_LIST_THREADS, &reply->body);
    case OPERATION_FIND_TRACEPOINT: {
        uint64_t id = 0;
        int r = privileged_find_tracepoint(text, &id);
        buffer_add(&reply->body, &id, sizeof(id));
        return r;
    }
    case OPERATION_LIST_TRACEPOINTS:
        return list_tracepoints(&reply->body);
    case OPERATION_READ_CONFIGURATION:
        return sources_bundle(paths, &reply->body);
    case OPERATION_READ_OWN:
        return is_own_file ? privileged_read_own(paths, (OwnFile)request->argument, &reply->body) : -EINVAL;
    case OPERATION_WRITE_OWN:
        return is_own_file ? privileged_write_own(paths, (OwnFile)request->argument, &request->body) : -EINVAL;
    case OPERATION_READ_KEY_FILE:
        return privileged_read_key_file(paths, text, &reply->body);
    case OPERATION_READ_TASK:
        return read_task(request, &reply->body);
    case OPERATION_OPEN_MAPPED:
        return open_mapped(&request->body, reply);
    case OPERATION_OPEN_KALLSYMS:
        return give(open_regular(-1, "/proc/kallsyms", false), reply);
    case OPERATION_OPEN_RECORDED:
        return paths->recording ? give(privileged_open_recorded(text), reply) : -EPERM;
    case OPERATION_LOAD_METER:
        return request->body.size == sizeof(MeterShape) ? privileged_load_meter((const void *)text, reply) : -EINVAL;
    case OPERATION_LOAD_PROBE:
        return request->body.size == sizeof(ProbeShape) ? privileged_load_probe((const void *)text, reply) : -EINVAL;
    case OPERATION_READ_TRACEPOINT:
        return privileged_read_tracepoint(text, &reply->body);
    case OPERATION_FEED_MAP:
        return feed_map(request);
    case OPERATION_SET_FILTER:
        return request->fd_count == 1 ? privileged_set_filter(request->fds[0], text) : -EINVAL;
    default:
        return -EOPNOTSUPP;
    }
}

void opener_answer(const Paths *paths, Message *request, Message *reply) {
    reply->code = dispatch(paths, request, reply);
    if (reply->code == 0)
        reply->code = buffer_status(&reply->body);
    if (reply->code < 0)
        message_clear(reply);
}

int opener_serve(const Paths *paths, int socket) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

    topology_leave_isolated_cpus();
    int r = privileged_shed_capabilities();
    while (r == 0) {
        CLEANUP(message_clear) Message request = {0}, reply = {0};
        r = message_receive(socket, REQUEST_BODY_MAX, &request);
        if (r == 0) {
            opener_answer(paths, &request, &reply);
            r = message_send(socket, &reply);
        }
    }
    return r == -ECONNRESET || r == -EPIPE ? 0 : r;
}
