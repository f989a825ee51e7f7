#include "sample/tap.h"

#include "count/diagnose.h"
#include "kernel/descriptor.h"
#include "sample/inspector.h"

typedef struct Attempt {
    Tap *tap;
    const TapOrder *order;
    Problem *problem;
} Attempt;

static void close_event(const Stream *stream, int fd) {
    if (stream->attr.type == PERF_TYPE_TRACEPOINT)
        descriptor_close_later(fd);
    else
        descriptor_close(fd);
}

static void unmap_rings(Tap *tap) {
    VECTOR_FOREACH(ring, tap->rings)
        if (ring->page)
            descriptor_unmap(TAKE(ring->page), ring->size);
}

void tap_close(Tap *tap) {
    unmap_rings(tap);
    VECTOR_FOREACH(ring, tap->rings) {
        VECTOR_FOREACH(fd, ring->fds)
            close_event(ring->stream, *fd);
        VECTOR_FOREACH(fd, ring->leader_fds)
            descriptor_close(*fd);
        VECTOR_CLEAR(ring->fds);
        VECTOR_CLEAR(ring->leader_fds);
        stream_unref(ring->stream);
    }
    VECTOR_CLEAR(tap->rings);
}

void tap_switch(const Tap *tap, bool on) {
    VECTOR_FOREACH(ring, tap->rings)
        for (size_t i = 0; i < ring->fds.count; i++) {
            int fd = ring->leader_fds.count > 0 ? ring->leader_fds.items[i] : ring->fds.items[i];
            (void)(on ? descriptor_enable(fd) : descriptor_disable(fd));
        }
}

size_t tap_descriptors(const Tap *tap) {
    size_t count = 0;
    VECTOR_FOREACH(ring, tap->rings)
        count += ring->fds.count + ring->leader_fds.count;
    return count;
}

static int map_rings(Tap *tap, size_t size) {
    VECTOR_FOREACH(ring, tap->rings) {
        ring->size = size;
        int r = descriptor_map(ring->fds.items[0], size, true, (void **)&ring->page);
        if (r < 0) {
            unmap_rings(tap);
            return r;
        }
    }
    return 0;
}

static int connect_rings(const Attempt *attempt) {
    size_t least = 2 * (size_t)getpagesize(), size = MAX(attempt->order->ring_bytes, least);
    int r;
    while ((r = map_rings(attempt->tap, size)) < 0 && size > least)
        size /= 2;
    VECTOR_FOREACH(ring, attempt->tap->rings)
        for (size_t i = 1; r == 0 && i < ring->fds.count; i++)
            r = descriptor_redirect(ring->fds.items[i], ring->fds.items[0]);
    if (r < 0)
        diagnose_locked_memory(attempt->problem, r);
    return r < 0 ? -EIO : 0;
}

int tap_open_event(const OpenRequest *request, const Event *leader, int *leader_fd) {
    OpenRequest pair[2] = {*request, *request};
    int fds[2];
    if (!leader) {
        kernel_open_events(request, 1, fds);
        return fds[0];
    }
    const struct perf_event_attr *attr = &request->attr;
    pair[0].attr = (struct perf_event_attr){.size = attr->size,
                                            .type = leader->attr.type,
                                            .config = leader->attr.config,
                                            .disabled = 1,
                                            .inherit = attr->inherit,
                                            .inherit_thread = attr->inherit_thread,
                                            .exclude_kernel = attr->exclude_kernel,
                                            .exclude_hv = attr->exclude_hv};
    pair[1].first = false;
    kernel_open_events(pair, 2, fds);
    if (fds[0] >= 0 && fds[1] >= 0) {
        *leader_fd = fds[0];
        return fds[1];
    }
    if (MAX(fds[0], fds[1]) >= 0)
        descriptor_close(MAX(fds[0], fds[1]));
    return fds[0] < 0 ? fds[0] : fds[1];
}

static int open_place(const Attempt *attempt, const TapPlace *place, const ThreadList *threads, OpenRequest *requests,
                      int *results) {
    Ring ring = {.stream = place->stream, .cpu = place->cpu};
    if (!VECTOR_RESERVE(attempt->tap->rings, attempt->tap->rings.count + 1) ||
        !VECTOR_RESERVE(ring.fds, threads->count) ||
        (place->leader && !VECTOR_RESERVE(ring.leader_fds, threads->count))) {
        VECTOR_CLEAR(ring.fds);
        return -ENOMEM;
    }
    for (size_t i = 0; i < threads->count; i++)
        requests[i] = (OpenRequest){place->stream->attr, threads->items[i], place->cpu, true};
    if (!place->leader)
        kernel_open_events(requests, threads->count, results);
    for (size_t i = 0; place->leader && i < threads->count; i++) {
        results[i] = tap_open_event(&requests[i], place->leader, &ring.leader_fds.items[ring.leader_fds.count]);
        ring.leader_fds.count += results[i] >= 0;
    }

    int r = 0;
    for (size_t i = 0; i < threads->count; i++)
        if (results[i] >= 0)
            ring.fds.items[ring.fds.count++] = results[i];
        else if (r == 0 && results[i] != -ESRCH && results[i] != -ENODEV) { /* a thread or a CPU may just have gone */
            diagnose_open(attempt->problem, results[i], &requests[i],
                          attempt->order->event ? attempt->order->event : &(Event){0}, attempt->order->machine);
            r = -EIO;
        }
    if (ring.fds.count > 0) {
        stream_ref(ring.stream);
        attempt->tap->rings.items[attempt->tap->rings.count++] = ring;
    } else {
        VECTOR_CLEAR(ring.fds);
        VECTOR_CLEAR(ring.leader_fds);
    }
    return r;
}

static int open_threads(void *userdata, const ThreadList *threads) {
    const Attempt *attempt = userdata;
    const TapOrder *order = attempt->order;
    size_t needed = 0;
    VECTOR_FOREACH(place, order->places)
        needed += (place->leader ? 2 : 1) * threads->count;
    size_t all = order->descriptors_used + needed;
    size_t allowed = descriptor_set_aside(all + OPEN_BINARY_LIMIT);
    if (allowed < all) {
        diagnose_descriptor_limit(attempt->problem, needed, allowed - MIN(allowed, order->descriptors_used));
        return -EIO;
    }

    CLEANUP(freep) OpenRequest *requests = calloc(threads->count, sizeof(*requests));
    CLEANUP(freep) int *results = calloc(threads->count, sizeof(*results));
    int r = requests && results ? 0 : -ENOMEM;
    VECTOR_FOREACH(place, order->places)
        if (r == 0)
            r = open_place(attempt, place, threads, requests, results);
    if (r == 0)
        r = connect_rings(attempt);
    if (r == 0 && order->target->kind == TARGET_PROCESS)
        tap_switch(attempt->tap, true);
    return r;
}

static void discard(void *userdata) {
    tap_close(((const Attempt *)userdata)->tap);
}

int tap_open(Tap *tap, const TapOrder *order, Problem *problem) {
    Attempt attempt = {tap, order, problem};
    int r = target_is_task(order->target) ? attach_threads(order->target, order->identity,
                                                           (AttachSteps){open_threads, discard, &attempt}, problem)
                                          : open_threads(&attempt, &(ThreadList){.items = &(pid_t){-1}, .count = 1});
    if (r < 0)
        tap_close(tap);
    if (tap->rings.count == 0 && !problem->cause)
        problem_set(problem, CAUSE_ERROR, "see the daemon's log", "nothing opened: %s", strerror(r < 0 ? -r : ENODEV));
    return r == -ENOMEM ? r : 0;
}
