/* Ways to read a counter on every CPU: the CPU time of a round, and the time from its first read to its last. */
#include <err.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "common/base.h"
#include "common/clock.h"

#define ROUNDS 21

static int cpus, fds[CPU_SETSIZE];
static int64_t read_at[CPU_SETSIZE];
static pthread_barrier_t begun, ended;

static void move_to(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof(set), &set) < 0)
        err(1, "CPU %d", cpu);
}

static void read_cpu(int cpu) {
    uint64_t value;
    if (read(fds[cpu], &value, sizeof(value)) < 0)
        err(1, "read");
    read_at[cpu] = clock_ns(CLOCK_MONOTONIC);
}

static void read_from_one_cpu(void) {
    for (int cpu = 0; cpu < cpus; cpu++)
        read_cpu(cpu);
}

static void visit_each_cpu(void) {
    for (int cpu = 0; cpu < cpus; cpu++) {
        move_to(cpu);
        read_cpu(cpu);
    }
}

static void wake_readers(void) {
    pthread_barrier_wait(&begun);
    pthread_barrier_wait(&ended);
}

static void *run_reader(void *fd) {
    int cpu = (int)((int *)fd - fds);
    move_to(cpu);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&begun);
        read_cpu(cpu);
        pthread_barrier_wait(&ended);
    }
    return NULL;
}

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static double median_us(int64_t values[static ROUNDS]) {
    qsort(values, ROUNDS, sizeof(*values), compare);
    int64_t middle = values[ROUNDS / 2];
    return (double)middle / 1e3;
}

static void measure(const char *title, void (*read_all)(void)) {
    int64_t costs[ROUNDS], skews[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        read_all();
        usleep(100000);
        costs[round] = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
        qsort(read_at, (size_t)cpus, sizeof(*read_at), compare);
        skews[round] = read_at[cpus - 1] - read_at[0];
    }
    printf("%-32s %10.0f us of CPU %10.0f us of skew\n", title, median_us(costs), median_us(skews));
}

int main(void) {
    struct perf_event_attr attr = {.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE};
    cpus = (int)MIN(sysconf(_SC_NPROCESSORS_ONLN), CPU_SETSIZE);
    for (int cpu = 0; cpu < cpus; cpu++)
        if ((fds[cpu] = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0)) < 0)
            err(1, "perf_event_open");
    printf("%d CPUs\n", cpus);
    measure("one thread that stays", read_from_one_cpu);
    measure("one thread that visits each CPU", visit_each_cpu);

    pthread_barrier_init(&begun, NULL, (unsigned)cpus + 1);
    pthread_barrier_init(&ended, NULL, (unsigned)cpus + 1);
    for (int cpu = 0; cpu < cpus; cpu++)
        if (pthread_create(&(pthread_t){0}, NULL, run_reader, &fds[cpu]) != 0)
            errx(1, "cannot start a thread");
    measure("a thread on each CPU", wake_readers);
    return 0;
}
