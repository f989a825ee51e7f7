#include "kernel/descriptor.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/shortage.h"
#include "common/thread.h"
#include "common/vector.h"

/* Descriptors that events never take: the daemon's own, and up to so many for connections. */
#define OWN_DESCRIPTORS ((size_t)26)
#define SPARE_MOST ((size_t)1024)
#define SPARE_LEAST ((size_t)6)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t finished;
    VECTOR(int) fds;
    bool running;
} closer = {.lock = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};

ssize_t descriptor_read(int fd, void *values, size_t size) {
    ssize_t got = read(fd, values, size);
    return got < 0 ? negative_errno() : got;
}

int descriptor_enable(int fd) {
    return INSIST(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0 ? negative_errno() : 0);
}

int descriptor_disable(int fd) {
    return ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) < 0 ? negative_errno() : 0;
}

int descriptor_redirect(int fd, int ring_fd) {
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0 ? negative_errno() : 0;
}

int descriptor_map(int fd, size_t size, bool drained, void **ret) {
    void *page = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | (drained ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return negative_errno();
    *ret = page;
    return 0;
}

void descriptor_unmap(void *page, size_t size) {
    munmap(page, (size_t)getpagesize() + size);
}

void descriptor_close(int fd) {
    close(fd);
}

static void *close_all(void *unused) {
    LOCKED(&closer.lock);
    while (closer.fds.count > 0) {
        int fd = closer.fds.items[--closer.fds.count];
        pthread_mutex_unlock(&closer.lock);
        close(fd);
        pthread_mutex_lock(&closer.lock);
    }
    VECTOR_CLEAR(closer.fds);
    closer.running = false;
    pthread_cond_broadcast(&closer.finished);
    return unused;
}

static bool queue_for_closing(int fd) {
    LOCKED(&closer.lock);
    pthread_t thread;
    if (!closer.running && thread_start(&thread, "closer", close_all, NULL) == 0) {
        pthread_detach(thread);
        closer.running = true;
    }
    return closer.running && VECTOR_PUSH(closer.fds, fd);
}

void descriptor_close_later(int fd) {
    if (!queue_for_closing(fd))
        close(fd);
}

void descriptor_wait_closed(void) {
    LOCKED(&closer.lock);
    while (closer.running)
        pthread_cond_wait(&closer.finished, &closer.lock);
}

size_t descriptor_spare(void) {
    struct rlimit limit = {.rlim_max = RLIM_INFINITY};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    return MAX(MIN(SPARE_MOST, limit.rlim_max / 8), SPARE_LEAST);
}

/* Main thread only. */
static size_t counting_descriptors, sampling_descriptors;

static size_t room_beside(size_t others) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    (void)getrlimit(RLIMIT_NOFILE, &limit);

    /* Twice, since the events that replace others open before those close. */
    size_t reserve = OWN_DESCRIPTORS + descriptor_spare();
    struct rlimit raised = {MIN((counting_descriptors + sampling_descriptors) * 2 + reserve, limit.rlim_max),
                            limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur > reserve + others ? limit.rlim_cur - reserve - others : 0;
}

size_t descriptor_allowance(size_t events) {
    counting_descriptors = events;
    return room_beside(sampling_descriptors);
}

size_t descriptor_set_aside(size_t wanted) {
    sampling_descriptors = wanted;
    size_t room = room_beside(counting_descriptors);
    return sampling_descriptors = MIN(wanted, room);
}

size_t descriptor_lockable_bytes(size_t cpus, size_t bytes_a_cpu) {
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_MEMLOCK, &limit);
    return cpus * bytes_a_cpu + MIN(limit.rlim_cur, (rlim_t)1 << 40);
}

int64_t descriptor_clock_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}
