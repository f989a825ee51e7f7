#include "kernel/kernel.h"

#include "kernel/link.h"

static int call(Operation operation, int32_t argument, const void *body, size_t size, Buffer *answer) {
    CLEANUP(message_clear) Message request = {.code = operation, .argument = argument}, reply = {0};
    buffer_add(&request.body, body, size);
    int r = link_call(&request, &reply);
    if (r == 0 && answer)
        buffer_add(answer, reply.body.data, reply.body.size);
    return r == 0 && answer ? buffer_status(answer) : r;
}

static int call_for_value(Operation operation, const char *text, void *value, size_t size) {
    CLEANUP(buffer_clear) Buffer answer = {0};
    int r = call(operation, 0, text, strlen(text), &answer);
    if (r < 0 || answer.size != size)
        return r < 0 ? r : -EPROTO;
    memcpy(value, answer.data, size);
    return 0;
}

static void open_batch(const OpenRequest *requests, size_t count, int *results) {
    CLEANUP(message_clear) Message request = {.code = OPERATION_OPEN_EVENTS}, reply = {0};
    buffer_add(&request.body, requests, count * sizeof(*requests));
    int r = link_call(&request, &reply);
    if (r == 0 && reply.body.size != count * sizeof(int32_t))
        r = -EPROTO;

    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        results[i] = r;
        if (r == 0)
            memcpy(&results[i], reply.body.data + i * sizeof(int32_t), sizeof(int32_t));
        if (results[i] == 0)
            results[i] = taken < reply.fd_count ? take_fd(&reply.fds[taken++]) : -EMFILE;
    }
}

void kernel_open_events(const OpenRequest *requests, size_t count, int *results) {
    for (size_t first = 0, end; first < count; first = end) {
        end = MIN(first + MESSAGE_FD_LIMIT, count);
        while (end < count && !requests[end].first) /* a kernel group is never split */
            end--;
        open_batch(requests + first, end - first, results + first);
    }
}

static int load_program(Operation operation, const void *shape, size_t size, int *fds, size_t count) {
    CLEANUP(message_clear) Message request = {.code = operation}, reply = {0};
    buffer_add(&request.body, shape, size);
    int r = link_call(&request, &reply);
    if (r < 0 || reply.fd_count != count)
        return r < 0 ? r : -EMFILE;
    for (size_t i = 0; i < count; i++)
        fds[i] = take_fd(&reply.fds[i]);
    return 0;
}

int kernel_load_meter(const MeterShape *shape, int fds[static METER_FD_COUNT]) {
    return load_program(OPERATION_LOAD_METER, shape, sizeof(*shape), fds, METER_FD_COUNT);
}

int kernel_load_probe(const ProbeShape *shape, int fds[static PROBE_FD_COUNT]) {
    return load_program(OPERATION_LOAD_PROBE, shape, sizeof(*shape), fds, PROBE_FD_COUNT);
}

int kernel_feed_map(int map_fd, const uint32_t *indexes, const int *fds, size_t count) {
    int r = 0;
    for (size_t first = 0, size; r == 0 && first < count; first += size) {
        CLEANUP(message_clear) Message request = {.code = OPERATION_FEED_MAP, .fds = {map_fd}}, reply = {0};
        size = MIN(count - first, MESSAGE_FD_LIMIT - 1);
        buffer_add(&request.body, indexes + first, size * sizeof(*indexes));
        memcpy(request.fds + 1, fds + first, size * sizeof(*fds));
        request.fd_count = 1 + size;
        r = link_call(&request, &reply);
        request.fd_count = 0; /* they were only lent */
    }
    return r;
}

int kernel_set_filter(int fd, const char *filter) {
    CLEANUP(message_clear) Message request = {.code = OPERATION_SET_FILTER, .fds = {fd}, .fd_count = 1}, reply = {0};
    buffer_add_text(&request.body, filter);
    int r = link_call(&request, &reply);
    request.fd_count = 0;
    return r;
}

int kernel_describe_task(pid_t tid, Task *task, ThreadList *threads) {
    CLEANUP(buffer_clear) Buffer answer = {0};
    int r = call(threads ? OPERATION_LIST_THREADS : OPERATION_DESCRIBE_TASK, tid, NULL, 0, &answer);
    if (r < 0 || answer.size < sizeof(*task))
        return r < 0 ? r : -EPROTO;
    memcpy(task, answer.data, sizeof(*task));
    if (!threads)
        return 0;

    size_t count = (answer.size - sizeof(*task)) / sizeof(pid_t);
    if (!VECTOR_RESERVE(*threads, count))
        return -ENOMEM;
    memcpy(threads->items, answer.data + sizeof(*task), count * sizeof(pid_t));
    threads->count = count;
    return 0;
}

int kernel_read_task(pid_t tid, TaskPart part, Buffer *text) {
    return call(OPERATION_READ_TASK, tid, &(uint32_t){part}, sizeof(uint32_t), text);
}

static int call_for_descriptor(Operation operation, const void *body, size_t size) {
    CLEANUP(message_clear) Message request = {.code = operation}, reply = {0};
    buffer_add(&request.body, body, size);
    int r = link_call(&request, &reply);
    return r < 0 ? r : reply.fd_count == 1 ? take_fd(&reply.fds[0]) : -EMFILE;
}

int kernel_open_mapped(const MappedFile *file) {
    return call_for_descriptor(OPERATION_OPEN_MAPPED, file, sizeof(*file));
}

int kernel_open_kallsyms(void) {
    return call_for_descriptor(OPERATION_OPEN_KALLSYMS, NULL, 0);
}

int kernel_open_recorded(const char *path) {
    return call_for_descriptor(OPERATION_OPEN_RECORDED, path, strlen(path));
}

int kernel_find_tracepoint(const char *name, uint64_t *ret_id) {
    return call_for_value(OPERATION_FIND_TRACEPOINT, name, ret_id, sizeof(*ret_id));
}

int kernel_read_tracepoint(const char *name, Buffer *format) {
    return call(OPERATION_READ_TRACEPOINT, 0, name, strlen(name), format);
}

int kernel_list_tracepoints(StringList *names) {
    CLEANUP(buffer_clear) Buffer answer = {0};
    int r = call(OPERATION_LIST_TRACEPOINTS, 0, NULL, 0, &answer);
    if (r == 0 && !buffer_text(&answer))
        r = -ENOMEM;
    for (size_t at = 0; r == 0 && at < answer.size; at += strlen(answer.data + at) + 1)
        r = string_list_add(names, answer.data + at);
    return r;
}

Privileges kernel_privileges(void) {
    Privileges privileges = {.paranoid = 2};
    (void)call_for_value(OPERATION_PRIVILEGES, "", &privileges, sizeof(privileges));
    return privileges;
}

void kernel_sync(void) {
    (void)kernel_privileges();
}

int kernel_read_configuration(Buffer *bundle) {
    return call(OPERATION_READ_CONFIGURATION, 0, NULL, 0, bundle);
}

int kernel_read_own(OwnFile file, Buffer *text) {
    return call(OPERATION_READ_OWN, file, NULL, 0, text);
}

int kernel_write_own(OwnFile file, const Buffer *text) {
    return call(OPERATION_WRITE_OWN, file, text->data, text->size, NULL);
}

int kernel_read_key_file(const char *path, Buffer *text) {
    return call(OPERATION_READ_KEY_FILE, 0, path, strlen(path), text);
}
