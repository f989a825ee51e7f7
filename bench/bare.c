/*
 * The floor for the benchmarks: the system calls that counting and serving need, and nothing else. One thread reads
 * one group a CPU on a timer; the other answers any request with the counts. It does not scale, store or compress.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define MAX_EVENTS 64
#define MAX_READY 16
#define SERIES_BYTES 128
#define HEADER_BYTES 128
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define SHARED_READING_NS (100 * NS_PER_MS)

typedef struct Event {
    char family[64];
    uint32_t type;
    uint64_t config;
} Event;

typedef struct Group {
    int cpu;
    int leader_fd;
} Group;

typedef struct Reading {
    uint64_t n_values;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t values[MAX_EVENTS];
} Reading;

typedef struct Counters {
    Event events[MAX_EVENTS];
    size_t n_events;
    Group *groups;
    size_t n_groups;
    uint64_t interval_ns;
    _Atomic uint64_t n_intervals;
} Counters;

typedef struct Reply {
    char *buffer;
    const char *start;
    size_t size;
    uint64_t expiry_ns;
} Reply;

static long must(long result, const char *action) {
    if (result < 0)
        err(EXIT_FAILURE, "%s", action);
    return result;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        err(EXIT_FAILURE, "calloc");
    return memory;
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static uint64_t parse_number(const char *text) {
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end)
        errx(2, "not a number: %s", text);
    return number;
}

static void parse_arguments(Counters *counters, int argc, char **argv) {
    if (argc < 5 || (argc - 2) % 3 != 0 || (argc - 2) / 3 > MAX_EVENTS || parse_number(argv[1]) == 0)
        errx(2, "usage: bare INTERVAL_MS FAMILY TYPE CONFIG [FAMILY TYPE CONFIG]...");

    counters->interval_ns = parse_number(argv[1]) * NS_PER_MS;
    for (int i = 2; i < argc; i += 3) {
        Event *event = &counters->events[counters->n_events++];
        if (snprintf(event->family, sizeof(event->family), "%s", argv[i]) >= (int)sizeof(event->family))
            errx(2, "name too long: %s", argv[i]);
        event->type = (uint32_t)parse_number(argv[i + 1]);
        event->config = parse_number(argv[i + 2]);
    }
}

static int open_event(const Event *event, int cpu, int leader_fd) {
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = event->type,
        .config = event->config,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader_fd < 0,
    };
    return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

static void raise_descriptor_limit(void) {
    struct rlimit limit;
    must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

static void open_groups(Counters *counters) {
    int n_cpus = (int)must(sysconf(_SC_NPROCESSORS_CONF), "sysconf");
    counters->groups = allocate((size_t)n_cpus, sizeof(Group));

    for (int cpu = 0; cpu < n_cpus; cpu++) {
        int leader_fd = open_event(&counters->events[0], cpu, -1);
        if (leader_fd < 0 && errno == ENODEV) /* offline */
            continue;
        must(leader_fd, counters->events[0].family);
        for (size_t i = 1; i < counters->n_events; i++)
            must(open_event(&counters->events[i], cpu, leader_fd), counters->events[i].family);
        must(ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0), "enable");
        counters->groups[counters->n_groups++] = (Group){.cpu = cpu, .leader_fd = leader_fd};
    }
}

static void read_group(const Group *group, Reading *reading) {
    must(read(group->leader_fd, reading, sizeof(*reading)), "read group");
}

static void *run_timer(void *argument) {
    Counters *counters = argument;
    struct timespec period = {.tv_sec = (time_t)(counters->interval_ns / NS_PER_SECOND),
                              .tv_nsec = (long)(counters->interval_ns % NS_PER_SECOND)};
    int timer_fd = (int)must(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create");
    must(timerfd_settime(timer_fd, 0, &(struct itimerspec){period, period}, NULL), "timerfd_settime");

    for (;;) {
        uint64_t beats;
        Reading reading;
        must(read(timer_fd, &beats, sizeof(beats)), "read timer");
        for (size_t i = 0; i < counters->n_groups; i++)
            read_group(&counters->groups[i], &reading);
        counters->n_intervals++;
    }
    return NULL;
}

/* The header goes right in front of the body, so that one send() takes both. */
static void refresh_reply(Reply *reply, Counters *counters) {
    uint64_t now = now_ns();
    if (now < reply->expiry_ns)
        return;
    reply->expiry_ns = now + SHARED_READING_NS;

    char *body = reply->buffer + HEADER_BYTES;
    char *end = body;
    for (size_t g = 0; g < counters->n_groups; g++) {
        Reading reading;
        read_group(&counters->groups[g], &reading);
        for (size_t e = 0; e < counters->n_events; e++)
            end += snprintf(end, SERIES_BYTES, "%s{cpu=\"%d\"} %" PRIu64 "\n", counters->events[e].family,
                            counters->groups[g].cpu, reading.values[e]);
    }
    end += snprintf(end, SERIES_BYTES, "bare_intervals_total %" PRIu64 "\n", atomic_load(&counters->n_intervals));

    char header[HEADER_BYTES];
    int header_size = snprintf(header, sizeof(header), "HTTP/1.1 200 OK\r\nContent-Length: %td\r\n\r\n", end - body);
    reply->start = memcpy(body - header_size, header, (size_t)header_size);
    reply->size = (size_t)(end - reply->start);
}

/* The benchmark's clients write a request in one piece and wait for the reply, so nothing needs parsing. */
static bool answer(int client_fd, Reply *reply, Counters *counters) {
    char request[4096];
    if (recv(client_fd, request, sizeof(request), 0) <= 0)
        return false;
    refresh_reply(reply, counters);
    return send(client_fd, reply->start, reply->size, MSG_NOSIGNAL) == (ssize_t)reply->size;
}

static int listen_on_loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = (int)must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    must(bind(fd, (struct sockaddr *)&address, size), "bind");
    must(listen(fd, SOMAXCONN), "listen");
    must(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    fprintf(stderr, "Serving http://127.0.0.1:%d/metrics\n", ntohs(address.sin_port));
    return fd;
}

static void watch(int epoll_fd, int fd) {
    must(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN, .data.fd = fd}), "epoll_ctl");
}

static _Noreturn void serve(Counters *counters) {
    Reply reply = {.buffer = allocate(HEADER_BYTES + (counters->n_groups * counters->n_events + 1) * SERIES_BYTES, 1)};
    int epoll_fd = (int)must(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
    int listen_fd = listen_on_loopback();
    watch(epoll_fd, listen_fd);

    for (;;) {
        struct epoll_event ready[MAX_READY];
        int n_ready = epoll_wait(epoll_fd, ready, MAX_READY, -1);
        if (n_ready < 0 && errno != EINTR)
            err(EXIT_FAILURE, "epoll_wait");
        for (int i = 0; i < n_ready; i++) {
            int fd = ready[i].data.fd;
            if (fd == listen_fd)
                watch(epoll_fd, (int)must(accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC), "accept"));
            else if (!answer(fd, &reply, counters))
                close(fd);
        }
    }
}

int main(int argc, char **argv) {
    static Counters counters;
    parse_arguments(&counters, argc, argv);
    raise_descriptor_limit();
    open_groups(&counters);

    pthread_t timer;
    errno = pthread_create(&timer, NULL, run_timer, &counters);
    if (errno)
        err(EXIT_FAILURE, "pthread_create");
    serve(&counters);
}
