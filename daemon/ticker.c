#include "ticker.h"

#include <stdatomic.h>
#include <sys/timerfd.h>

#include "common/clock.h"
#include "common/thread.h"

struct Ticker {
    pthread_t thread;
    pthread_mutex_t calling;
    int timer_fd;
    atomic_bool stopping;
    TickHandler handler;
    void *userdata;
};

static int set_timer(int fd, int64_t first_ns, int64_t period_ns) {
    struct itimerspec timing = {.it_value = timespec_from_ns(first_ns), .it_interval = timespec_from_ns(period_ns)};
    return timerfd_settime(fd, TFD_TIMER_ABSTIME, &timing, NULL) < 0 ? negative_errno() : 0;
}

static void *run(void *userdata) {
    Ticker *ticker = userdata;
    for (;;) {
        uint64_t beats;
        bool beaten = read(ticker->timer_fd, &beats, sizeof(beats)) == sizeof(beats);
        if (ticker->stopping)
            return NULL;
        LOCKED(&ticker->calling);
        if (beaten)
            ticker->handler(ticker->userdata, beats - 1);
    }
}

int ticker_new(int64_t start_ns, int64_t period_ns, TickHandler handler, void *userdata, Ticker **ret) {
    CLEANUP(closep) int fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
    if (fd < 0)
        return negative_errno();
    CLEANUP(freep) Ticker *ticker = malloc(sizeof(*ticker));
    if (!ticker)
        return -ENOMEM;
    *ticker = (Ticker){.calling = PTHREAD_MUTEX_INITIALIZER, .timer_fd = fd, .handler = handler, .userdata = userdata};

    int r = set_timer(fd, start_ns + period_ns, period_ns);
    if (r == 0)
        r = thread_start(&ticker->thread, "interval", run, ticker);
    if (r < 0)
        return r;
    take_fd(&fd);
    *ret = TAKE(ticker);
    return 0;
}

void ticker_restart(Ticker *ticker, int64_t period_ns) {
    LOCKED(&ticker->calling);
    (void)set_timer(ticker->timer_fd, clock_ns(CLOCK_BOOTTIME) + period_ns, period_ns);
    ticker->handler(ticker->userdata, 0);
}

Ticker *ticker_free(Ticker *ticker) {
    if (ticker) {
        ticker->stopping = true;
        set_timer(ticker->timer_fd, 1, 0);
        pthread_join(ticker->thread, NULL);
        close(ticker->timer_fd);
        free(ticker);
    }
    return NULL;
}
