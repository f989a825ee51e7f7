/* Does a known amount of work on request. It prints its pid, then answers each line of standard input with a number
 * once that work is done. The system call that it makes is one that nothing else on a machine uses, so host-wide
 * counts are exact too. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/known_loop.h"
#include <signal.h>

enum {
    MAX_WORKERS = 256,
    CHURNING_WORKERS = 8,
    NSEC_PER_MSEC = 1000000,
    NSEC_PER_SEC = 1000000000,
};

typedef long Job(long argument);

typedef struct Worker {
    pthread_t thread;
    sem_t requested;
    sem_t finished;
    Job *job; /* NULL ends the thread */
    long argument;
    long result;
    bool alive;
} Worker;

static Worker workers[MAX_WORKERS];
static pthread_t churner;
static atomic_bool churning;
static long churn_pause_us;
static long calls_per_msec;

static void *serve_commands(void *unused);

static pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        errx(1, "cannot start a thread");
    return thread;
}

static void reply(long value) {
    if (printf("%ld\n", value) < 0 || fflush(stdout) != 0)
        err(1, "cannot reply");
}

static long call(long count) {
    struct timespec slice;
    for (long i = 0; i < count; i++)
        syscall(SYS_sched_rr_get_interval, 0, &slice);
    return count;
}

/* Asks about a process that is not there, so that the call has an argument to filter by, and fails. */
static long call_about(long pid) {
    struct timespec slice;
    return syscall(SYS_sched_rr_get_interval, pid, &slice);
}

/* Sends itself a signal that is ignored, which hits a tracepoint that is no system call's. */
static long send_signal(long number) {
    (void)signal((int)number, SIG_IGN);
    return kill(getpid(), (int)number);
}

static long own_thread_id(long unused) {
    (void)unused;
    return syscall(SYS_gettid);
}

static void *serve_jobs(void *argument) {
    Worker *worker = argument;
    for (;;) {
        if (sem_wait(&worker->requested) < 0)
            continue;
        if (!worker->job)
            return NULL;
        worker->result = worker->job(worker->argument);
        sem_post(&worker->finished);
    }
}

static long run_in_worker(long index, Job *job, long argument) {
    Worker *worker = &workers[index];
    worker->job = job;
    worker->argument = argument;
    sem_post(&worker->requested);
    while (sem_wait(&worker->finished) < 0)
        continue;
    return worker->result;
}

static long start_worker(long index) {
    if (index < 0 || index >= MAX_WORKERS || workers[index].alive)
        errx(1, "worker %ld is not free", index);
    Worker *worker = &workers[index];
    sem_init(&worker->requested, 0, 0);
    sem_init(&worker->finished, 0, 0);
    worker->thread = start_thread(serve_jobs, worker);
    worker->alive = true;
    return run_in_worker(index, own_thread_id, 0);
}

static long end_worker(long index) {
    if (index < 0 || index >= MAX_WORKERS || !workers[index].alive)
        return 0;
    Worker *worker = &workers[index];
    worker->job = NULL;
    sem_post(&worker->requested);
    pthread_join(worker->thread, NULL);
    worker->alive = false;
    return 1;
}

static long call_in_workers(long count) {
    long total = 0;
    for (long index = 0; index < MAX_WORKERS; index++)
        if (workers[index].alive)
            total += run_in_worker(index, call, count);
    return total;
}

static long call_in_child(long count) {
    pid_t child = fork();
    if (child == 0) {
        call(count);
        _exit(0);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        err(1, "cannot run a child");
    return count;
}

/* Each worker is born of the one before it, so some parents have inherited counters and some have none. */
static void *churn(void *unused) {
    for (long newest = 0; churning; newest = (newest + 1) % CHURNING_WORKERS) {
        long next = (newest + 1) % CHURNING_WORKERS;
        end_worker(next);
        run_in_worker(newest, start_worker, next);
        usleep((useconds_t)churn_pause_us);
    }
    return unused;
}

static long start_churn(long pause_us) {
    for (long index = 0; index < CHURNING_WORKERS; index++)
        start_worker(index);
    churn_pause_us = pause_us;
    churning = true;
    churner = start_thread(churn, NULL);
    return CHURNING_WORKERS;
}

static long stop_churn(long unused) {
    churning = false;
    pthread_join(churner, NULL);
    return unused;
}

/* Deadlines are absolute, so the calls that a stall delays are made up for. */
static void *call_steadily(void *unused) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    do {
        call(calls_per_msec);
        deadline.tv_nsec += NSEC_PER_MSEC;
        deadline.tv_sec += deadline.tv_nsec / NSEC_PER_SEC;
        deadline.tv_nsec %= NSEC_PER_SEC;
    } while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == 0);
    return unused;
}

static long start_steady_calls(long calls_per_second) {
    calls_per_msec = calls_per_second / 1000;
    pthread_detach(start_thread(call_steadily, NULL));
    return calls_per_msec * 1000;
}

static long pin(long cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    if (sched_setaffinity(0, sizeof(set), &set) < 0)
        err(1, "cannot move to CPU %ld", cpu);
    return cpu;
}

static long touch_pages(long count) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (size_t)count * page_size;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "cannot map pages");
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page_size)
        ((volatile char *)pages)[offset] = 1;
    munmap(pages, size);
    return count;
}

static long execute_instructions(long count) {
    long rounds = count / 2;
    if (rounds <= 0)
        return 0;
    if (!known_loop((uint64_t)rounds))
        errx(1, "no loop of known length for this architecture");
    return count / 2 * 2;
}

static long end_main_thread(long unused) {
    reply(unused);
    pthread_detach(start_thread(serve_commands, NULL));
    pthread_exit(NULL);
}

static const struct {
    const char *name;
    Job *job;
} commands[] = {
    {"call", call},
    {"call-about", call_about},
    {"call-in-child", call_in_child},
    {"call-in-workers", call_in_workers},
    {"end-main-thread", end_main_thread},
    {"end-worker", end_worker},
    {"execute-instructions", execute_instructions},
    {"pin", pin},
    {"signal", send_signal},
    {"start-churn", start_churn},
    {"start-steady-calls", start_steady_calls},
    {"start-worker", start_worker},
    {"stop-churn", stop_churn},
    {"touch-pages", touch_pages},
};

static Job *find_command(const char *name) {
    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++)
        if (strcmp(commands[i].name, name) == 0)
            return commands[i].job;
    errx(2, "unknown command \"%s\"", name);
}

static void *serve_commands(void *unused) {
    char line[128];
    (void)unused;
    while (fgets(line, sizeof(line), stdin)) {
        size_t name_length = strcspn(line, " \n");
        long argument = strtol(line + name_length, NULL, 10);
        line[name_length] = '\0';
        reply(find_command(line)(argument));
    }
    _exit(0);
}

int main(void) {
    reply(getpid());
    serve_commands(NULL);
}
