#include "common/errand.h"

#include "common/clock.h"
#include "common/thread.h"
#include "common/vector.h"

#define OVERDUE_LIMIT 12
#define CLOSE_PATIENCE_NS (200 * NS_PER_MS)

typedef struct Runner {
    Errand errand;
    pthread_cond_t ended;
    bool done;
    int result;
    struct Runner **overdue_slot;
    VECTOR(int) to_close; /* of the same subject, once it answers again */
} Runner;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Runner *overdue[2 * OVERDUE_LIMIT]; /* with room for those that were under way when the limit was reached */

static Runner *find_overdue(uint64_t subject) {
    Runner *any = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ELEMENTS(overdue); i++)
        if (overdue[i]) {
            if (overdue[i]->errand.subject == subject)
                return overdue[i];
            any = overdue[i];
            count++;
        }
    return count >= OVERDUE_LIMIT ? any : NULL;
}

static void clean_up_late(Runner *runner) {
    runner->errand.discard(runner->errand.job);
    pthread_mutex_lock(&lock);
    while (runner->to_close.count > 0) {
        int fd = runner->to_close.items[--runner->to_close.count];
        pthread_mutex_unlock(&lock);
        close(fd);
        pthread_mutex_lock(&lock);
    }
    *runner->overdue_slot = NULL;
    pthread_mutex_unlock(&lock);
    VECTOR_CLEAR(runner->to_close);
    free(runner);
}

static void *run(void *userdata) {
    Runner *runner = userdata;
    int result = runner->errand.work(runner->errand.job);

    pthread_mutex_lock(&lock);
    bool late = runner->overdue_slot;
    runner->result = result;
    runner->done = true;
    pthread_cond_signal(&runner->ended);
    pthread_mutex_unlock(&lock);
    if (late)
        clean_up_late(runner);
    return NULL;
}

/* False if the runner was left behind. */
static bool await(Runner *runner) {
    LOCKED(&lock);
    for (;;) {
        struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + runner->errand.patience_ns);
        while (!runner->done && pthread_cond_clockwait(&runner->ended, &lock, CLOCK_MONOTONIC, &deadline) == 0)
            continue;
        if (runner->done)
            return true;
        for (Runner **slot = overdue; slot < overdue + ELEMENTS(overdue); slot++)
            if (!*slot) {
                runner->overdue_slot = slot;
                *slot = runner;
                return false;
            }
    }
}

int errand_run(Errand errand) {
    pthread_mutex_lock(&lock);
    Runner *runner = find_overdue(errand.subject) ? NULL : malloc(sizeof(*runner));
    pthread_mutex_unlock(&lock);

    pthread_t thread;
    if (runner)
        *runner = (Runner){.errand = errand, .ended = PTHREAD_COND_INITIALIZER};
    if (!runner || thread_start(&thread, NULL, run, runner) < 0) {
        free(runner);
        errand.discard(errand.job);
        return -ETIME;
    }
    if (!await(runner)) {
        pthread_detach(thread);
        return -ETIME;
    }
    pthread_join(thread, NULL);
    int result = runner->result;
    free(runner);
    return result;
}

static int close_job(void *job) {
    close(take_fd(job));
    return 0;
}

static void discard_close_job(void *job) {
    closep(job);
    free(job);
}

static bool leave_to_overdue(int fd, uint64_t subject) {
    LOCKED(&lock);
    Runner *runner = find_overdue(subject);
    return runner && VECTOR_PUSH(runner->to_close, fd);
}

void errand_close(int fd, uint64_t subject) {
    if (fd < 0 || leave_to_overdue(fd, subject))
        return;
    int *job = malloc(sizeof(*job));
    if (!job) {
        close(fd);
        return;
    }
    *job = fd;
    if (errand_run((Errand){close_job, discard_close_job, job, subject, CLOSE_PATIENCE_NS}) == 0)
        free(job);
}
