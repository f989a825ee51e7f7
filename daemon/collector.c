#include "collector.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "common/clock.h"
#include "common/shortage.h"
#include "sample/inspector.h"

/* A task must be seen within its life for its files to be opened, however slowly its ring fills. At a low rate, one
 * with a short life has hardly a sample. */
#define DRAIN_PERIOD_NS (100 * NS_PER_MS)
#define SLOW_DRAIN_PERIOD_NS (500 * NS_PER_MS)
#define SLOW_RATE_MOST 50
#define PENDING_BYTES_MAX ((size_t)32 << 20)
#define CATCH_UP_PATIENCE_NS (5 * NS_PER_SECOND)
#define CLOCK_TOLERANCE_NS (100 * NS_PER_MS)

/* What has been copied, and is not yet decoded. */
typedef struct Pending {
    Batch batch;
    uint64_t complete_until;   /* on the samples' clock */
    int64_t from_ns, until_ns; /* on CLOCK_BOOTTIME */
    bool missed_tasks, missed_modules;
} Pending;

struct Collector {
    Archive *archive;
    pthread_t drainer, decoder;
    int epoll_fd, wake_fd;
    unsigned thread_count;
    _Atomic uint64_t records;

    pthread_mutex_t lock; /* guards what follows; never held while waiting for anything else */
    pthread_cond_t has_work, has_decoded;
    RingList rings;
    Pending pending;
    int64_t drained_ns, period_ns;
    uint64_t handed, decoded, latest_time, released_time;
    bool stopping;
};

static void drain_rings(Collector *collector) {
    Batch *batch = &collector->pending.batch;
    VECTOR_FOREACH(ring, collector->rings)
        if (batch->entries.size < PENDING_BYTES_MAX)
            ring_drain(*ring, batch);
    collector->latest_time = MAX(collector->latest_time, batch->latest_time);
}

/* Whatever came before a record of the first pass has been written by the second. */
static void drain(Collector *collector, bool always_hand_over) {
    Pending *pending = &collector->pending;
    int64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    if (pending->until_ns == 0)
        pending->from_ns = collector->rings.count > 0 ? collector->drained_ns : now_ns;
    collector->drained_ns = now_ns;

    drain_rings(collector);
    bool has_news = pending->batch.entries.size > 0 || collector->latest_time > collector->released_time;
    if (!has_news && !always_hand_over)
        return;
    pending->complete_until = collector->released_time = collector->latest_time;
    drain_rings(collector);
    pending->until_ns = now_ns;
    collector->handed++;
}

static void *run_drainer(void *userdata) {
    Collector *collector = userdata;
    for (int64_t period_ns = DRAIN_PERIOD_NS;;) {
        struct epoll_event events[64];
        int wait_ms = period_ns ? (int)((period_ns - clock_ns(CLOCK_REALTIME) % period_ns) / NS_PER_MS) + 1 : -1;
        (void)epoll_wait(collector->epoll_fd, events, ELEMENTS(events), wait_ms);

        pthread_mutex_lock(&collector->lock);
        bool stopping = collector->stopping;
        period_ns = collector->period_ns;
        drain(collector, false);
        bool has_work = collector->handed > collector->decoded;
        pthread_mutex_unlock(&collector->lock);
        if (stopping)
            return NULL;
        if (has_work)
            pthread_cond_signal(&collector->has_work);
    }
}

static void decode(Collector *collector, Sorter *sorter, Pending *work, int64_t *wall_offset_ns) {
    Archive *archive = collector->archive;
    Decoder *decoder = &archive->decoder;
    LOCKED(&archive->lock);
    decoder->now_ns = clock_ns(CLOCK_BOOTTIME);
    int64_t offset_ns = clock_ns(CLOCK_REALTIME) - decoder->now_ns;
    if (llabs(offset_ns - *wall_offset_ns) > CLOCK_TOLERANCE_NS)
        archive_shift(archive, offset_ns - *wall_offset_ns);
    *wall_offset_ns = offset_ns;

    if (work->missed_tasks)
        tasks_distrust(&decoder->tasks);
    if (work->missed_tasks || work->missed_modules) {
        decoder->tasks.kernel = space_unref(decoder->tasks.kernel);
        decoder->kernel_due_ns = decoder->kernel_period_ns = 0;
    }
    archive_advance(archive, work->from_ns + offset_ns);
    if (INSIST(sorter_add(sorter, &work->batch, work->complete_until)) < 0)
        batch_clear(&work->batch);
    for (const Entry *entry; (entry = sorter_next(sorter));)
        (void)decoder_take(decoder, entry);
    archive_advance(archive, work->until_ns + offset_ns);
    archive_settle(archive);
    collector->records = decoder->records;
}

/* Leaves an empty batch in its place. Gives the number of the work, or 0 to stop. */
static uint64_t take_work(Collector *collector, Pending *work, uint64_t finished) {
    LOCKED(&collector->lock);
    collector->decoded = finished;
    pthread_cond_broadcast(&collector->has_decoded);
    while (collector->handed == finished && !collector->stopping)
        pthread_cond_wait(&collector->has_work, &collector->lock);
    *work = (Pending){.batch = work->batch};
    SWAP(*work, collector->pending);
    return collector->stopping ? 0 : collector->handed;
}

static void *run_decoder(void *userdata) {
    Collector *collector = userdata;
    CLEANUP(sorter_clear) Sorter sorter = {0};
    Pending work = {0};
    int64_t wall_offset_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    for (uint64_t number = 0; (number = take_work(collector, &work, number)) > 0;)
        decode(collector, &sorter, &work, &wall_offset_ns);
    batch_clear(&work.batch);
    return NULL;
}

Collector *collector_new(Archive *archive) {
    Collector *collector = malloc(sizeof(*collector));
    if (!collector)
        return NULL;
    *collector = (Collector){.archive = archive,
                             .epoll_fd = -1,
                             .wake_fd = -1,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_work = PTHREAD_COND_INITIALIZER,
                             .has_decoded = PTHREAD_COND_INITIALIZER};
    archive->decoder.inspector = &live_inspector;
    return collector;
}

/* By edges, since the ring of a thread that has exited polls as hung up while other threads write to it. */
static int watch(const Collector *collector, int fd) {
    return epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET}) < 0
               ? negative_errno()
               : 0;
}

int collector_start(Collector *collector) {
    LOCKED(&collector->lock);
    if (collector->epoll_fd < 0 && (collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return negative_errno();
    if (collector->wake_fd < 0) {
        CLEANUP(closep) int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
        if (fd < 0 || watch(collector, fd) < 0)
            return negative_errno();
        collector->wake_fd = take_fd(&fd);
    }
    int r = 0;
    if (collector->thread_count == 0 && (r = thread_start(&collector->decoder, "decoder", run_decoder, collector)) == 0)
        collector->thread_count++;
    if (collector->thread_count == 1 && (r = thread_start(&collector->drainer, "drainer", run_drainer, collector)) == 0)
        collector->thread_count++;
    return r;
}

Collector *collector_free(Collector *collector) {
    if (!collector)
        return NULL;
    pthread_mutex_lock(&collector->lock);
    collector->stopping = true;
    pthread_cond_signal(&collector->has_work);
    pthread_mutex_unlock(&collector->lock);
    if (collector->thread_count > 1) {
        eventfd_write(collector->wake_fd, 1);
        pthread_join(collector->drainer, NULL);
    }
    if (collector->thread_count > 0)
        pthread_join(collector->decoder, NULL);
    closep(&collector->epoll_fd);
    closep(&collector->wake_fd);
    batch_clear(&collector->pending.batch);
    VECTOR_CLEAR(collector->rings);
    free(collector);
    return NULL;
}

void collector_take_rings(void *userdata, RingList *rings, bool gap) {
    Collector *collector = userdata;
    LOCKED(&collector->lock);
    if (collector->thread_count == 0)
        return;
    /* Together, so that the last samples of the old rings come after the mappings in a new one. */
    size_t old_count = collector->rings.count;
    VECTOR_FOREACH(ring, *rings)
        (void)VECTOR_PUSH(collector->rings, *ring);
    if (old_count == 0)
        collector->drained_ns = clock_ns(CLOCK_BOOTTIME);
    drain(collector, true);
    collector->pending.missed_tasks |= gap;
    SWAP(collector->rings, *rings);
    collector->period_ns = collector->rings.count > 0 ? SLOW_DRAIN_PERIOD_NS : 0;
    VECTOR_FOREACH(ring, collector->rings) {
        (void)watch(collector, (*ring)->fds.items[0]);
        if ((*ring)->stream->track && attr_rate(&(*ring)->stream->attr) > SLOW_RATE_MOST)
            collector->period_ns = DRAIN_PERIOD_NS;
    }
    eventfd_write(collector->wake_fd, 1);
}

void collector_forget_kernel(Collector *collector) {
    LOCKED(&collector->lock);
    collector->pending.missed_modules = true;
}

void collector_catch_up(Collector *collector) {
    struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_MONOTONIC) + CATCH_UP_PATIENCE_NS);
    LOCKED(&collector->lock);
    if (collector->thread_count == 0)
        return;
    drain(collector, true);
    pthread_cond_signal(&collector->has_work);
    for (uint64_t goal = collector->handed; collector->decoded < goal;)
        if (pthread_cond_clockwait(&collector->has_decoded, &collector->lock, CLOCK_MONOTONIC, &deadline) != 0)
            return;
}

static int64_t cpu_time_of(pthread_t thread) {
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? clock_ns(clock) : 0;
}

CollectorCost collector_cost(Collector *collector) {
    return (CollectorCost){
        collector->thread_count > 1 ? cpu_time_of(collector->drainer) + cpu_time_of(collector->decoder) : 0,
        collector->records};
}
