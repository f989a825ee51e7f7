#include "export/analyst.h"

#include <malloc.h>

#include "common/clock.h"
#include "export/sample_metrics.h"
#include "sample/inspector.h"
#include "store/upkeep.h"

#define JOB_LIMIT 64
#define TOP_PERIOD_NS (15 * NS_PER_SECOND)
#define FILES_PERIOD_NS NS_PER_MINUTE
#define CROWDED_PERIOD_NS NS_PER_SECOND
#define FILE_IDLE_NS (2 * NS_PER_MINUTE)
#define MEMORY_PERIOD_NS (10 * NS_PER_MINUTE)

struct Analyst {
    const Backend *backend;
    pthread_t thread;
    int64_t memory_due_ns;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t has_work, has_finished;
    bool running, stopping;
    VECTOR(Job *) jobs;
    int64_t top_due_ns, files_due_ns, files_kept_ns;
    Buffer top_metrics;
};

Job *job_unref(Job *job) {
    if (job && --job->references == 0) {
        answer_clear(&job->answer);
        free(job);
    }
    return NULL;
}

static bool wants_top(const Roster *roster) {
    VECTOR_FOREACH(sampler, roster->samplers)
        if (sampler->top_functions > 0)
            return true;
    return false;
}

/* Ends the open slice. While a job waits for its seconds, a pin keeps the slices on both sides of its start apart. */
static void cut(Archive *archive, Job *job) {
    LOCKED(&archive->lock);
    archive_turn(archive, archive->open.end_ns);
    if (job->due_ns == 0) {
        job->due_ns = clock_ns(CLOCK_MONOTONIC) + job->query.duration_ns;
        job->query.range.from_ns = archive->open.start_ns;
        (void)VECTOR_PUSH(archive->pins, (Pin){job, archive->open.start_ns});
        return;
    }
    job->query.range.to_ns = archive->open.start_ns;
    VECTOR_FOREACH(pin, archive->pins)
        if (pin->owner == job)
            job->query.range.from_ns = pin->time_ns;
}

static void unpin(Archive *archive, const Job *job) {
    LOCKED(&archive->lock);
    VECTOR_FOREACH(pin, archive->pins)
        if (pin->owner == job)
            *pin = archive->pins.items[--archive->pins.count];
}

/* False if it has to wait. */
static bool work_on(const Backend *backend, Job *job) {
    bool is_timed = job->query.duration_ns > 0 && !backend->archive->resolver.sources.recorded,
         begins = job->due_ns == 0;
    if (job->references > 1) {
        backend->catch_up(backend->userdata);
        if (is_timed)
            cut(backend->archive, job);
        if (is_timed && begins)
            return false;
        const Host *host = backend->archive->resolver.sources.recorded ? &backend->archive->host : backend->host;
        job->result =
            analysis_run(job->analysis, &(Inquiry){backend->archive, host, &job->query, &job->answer, &job->error});
    }
    if (is_timed)
        unpin(backend->archive, job);
    return true;
}

static void make_top_metrics(Analyst *analyst) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(analyst->backend->store);
    CLEANUP(buffer_clear) Buffer text = {0};
    if (wants_top(roster) && sample_metrics_write_top(&text, analyst->backend->archive, roster) < 0)
        buffer_clear(&text);
    LOCKED(&analyst->lock);
    SWAP(analyst->top_metrics, text);
    if (wants_top(roster))
        analyst->top_due_ns = MIN(analyst->top_due_ns, clock_ns(CLOCK_MONOTONIC) + TOP_PERIOD_NS);
}

static void keep_up(Analyst *analyst, int64_t now_ns) {
    const Backend *backend = analyst->backend;
    if (backend->archive->resolver.sources.recorded)
        return;
    backend->catch_up(backend->userdata);
    upkeep_files(backend->archive, binary_count() > OPEN_BINARY_LIMIT / 2 ? 0 : FILE_IDLE_NS);
    if (now_ns >= analyst->memory_due_ns) {
        analyst->memory_due_ns = now_ns + MEMORY_PERIOD_NS;
        upkeep_memory(backend->archive);
    }
    malloc_trim(0);
}

/* With the lock held. Otherwise sets when to look again. */
static Job *next_job(Analyst *analyst, int64_t now_ns, int64_t *wake_ns) {
    VECTOR_FOREACH(job, analyst->jobs) {
        if ((*job)->due_ns <= now_ns || (*job)->references == 1)
            return *job;
        *wake_ns = MIN(*wake_ns, (*job)->due_ns);
    }
    return NULL;
}

static void finish(Analyst *analyst, Job *job) {
    size_t kept = 0;
    VECTOR_FOREACH(other, analyst->jobs)
        if (*other != job)
            analyst->jobs.items[kept++] = *other;
    analyst->jobs.count = kept;
    job->done = true;
    job_unref(job);
    pthread_cond_broadcast(&analyst->has_finished);
    analyst->backend->announce(analyst->backend->userdata);
}

static void hurry_files(void *userdata) {
    Analyst *analyst = userdata;
    LOCKED(&analyst->lock);
    analyst->files_due_ns = MIN(analyst->files_due_ns, analyst->files_kept_ns + CROWDED_PERIOD_NS);
    pthread_cond_signal(&analyst->has_work);
}

static void watch_crowding(Archive *archive, Analyst *analyst) {
    LOCKED(&archive->lock);
    archive->on_crowding = analyst ? hurry_files : NULL;
    archive->crowding_userdata = analyst;
}

static void *run(void *userdata) {
    Analyst *analyst = userdata;
    watch_crowding(analyst->backend->archive, analyst);
    LOCKED(&analyst->lock);
    while (!analyst->stopping) {
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC), wake_ns = MIN(analyst->top_due_ns, analyst->files_due_ns);
        bool top_due = now_ns >= analyst->top_due_ns;
        Job *job = now_ns >= wake_ns ? NULL : next_job(analyst, now_ns, &wake_ns);
        if (!job && now_ns < wake_ns) {
            struct timespec deadline = timespec_from_ns(wake_ns);
            pthread_cond_clockwait(&analyst->has_work, &analyst->lock, CLOCK_MONOTONIC, &deadline);
            continue;
        }
        if (top_due)
            analyst->top_due_ns = INT64_MAX;
        else if (!job) {
            analyst->files_kept_ns = now_ns;
            analyst->files_due_ns = now_ns + FILES_PERIOD_NS;
        }

        pthread_mutex_unlock(&analyst->lock);
        bool finished = job && work_on(analyst->backend, job);
        if (top_due)
            make_top_metrics(analyst);
        else if (!job)
            keep_up(analyst, now_ns);
        pthread_mutex_lock(&analyst->lock);
        if (finished)
            finish(analyst, job);
    }
    return NULL;
}

Analyst *analyst_new(const Backend *backend) {
    Analyst *analyst = malloc(sizeof(*analyst));
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (analyst)
        *analyst = (Analyst){
            .backend = backend,
            .files_due_ns = now_ns + FILES_PERIOD_NS,
            .memory_due_ns = now_ns + MEMORY_PERIOD_NS,
            .top_due_ns = INT64_MAX,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .has_work = PTHREAD_COND_INITIALIZER,
            .has_finished = PTHREAD_COND_INITIALIZER,
        };
    return analyst;
}

Analyst *analyst_free(Analyst *analyst) {
    if (!analyst)
        return NULL;
    pthread_mutex_lock(&analyst->lock);
    analyst->stopping = true;
    pthread_cond_signal(&analyst->has_work);
    pthread_mutex_unlock(&analyst->lock);
    if (analyst->running) {
        pthread_join(analyst->thread, NULL);
        watch_crowding(analyst->backend->archive, NULL);
    }
    VECTOR_FOREACH(job, analyst->jobs)
        job_unref(*job);
    VECTOR_CLEAR(analyst->jobs);
    buffer_clear(&analyst->top_metrics);
    free(analyst);
    return NULL;
}

static int wake(Analyst *analyst) {
    int r = analyst->running ? 0 : thread_start(&analyst->thread, "analyst", run, analyst);
    analyst->running = r == 0;
    pthread_cond_signal(&analyst->has_work);
    return r;
}

int analyst_start(Analyst *analyst) {
    LOCKED(&analyst->lock);
    analyst->top_due_ns = MIN(analyst->top_due_ns, clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND);
    return wake(analyst);
}

int analyst_submit(Analyst *analyst, const Analysis *analysis, const Query *query, Job **ret) {
    LOCKED(&analyst->lock);
    int r = wake(analyst);
    if (r < 0 || analyst->jobs.count == JOB_LIMIT)
        return r < 0 ? r : -EBUSY;
    Job *job = VECTOR_RESERVE(analyst->jobs, JOB_LIMIT) ? malloc(sizeof(*job)) : NULL;
    if (!job)
        return -ENOMEM;
    *job = (Job){.references = 2, .analysis = analysis, .query = *query};
    *ret = analyst->jobs.items[analyst->jobs.count++] = job;
    return 0;
}

void analyst_wait(Analyst *analyst, const Job *job) {
    LOCKED(&analyst->lock);
    while (!job->done)
        pthread_cond_wait(&analyst->has_finished, &analyst->lock);
}

void analyst_add_top_metrics(Analyst *analyst, const Roster *roster, Buffer *out) {
    LOCKED(&analyst->lock);
    if (wants_top(roster))
        buffer_add(out, analyst->top_metrics.data, analyst->top_metrics.size);
}
