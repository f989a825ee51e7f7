/* The thread that makes reports on samples, since they read files. In between it looks after the archive. */
#pragma once

#include "export/analysis.h"
#include "export/backend.h"

typedef struct Job {
    atomic_uint references;
    atomic_bool done; /* until then, what follows is the analyst's */
    const Analysis *analysis;
    Query query;
    int64_t due_ns; /* on CLOCK_MONOTONIC, once its seconds have begun */
    int result;
    Answer answer;
    Error error;
} Job;

Analyst *analyst_new(const Backend *backend);
Analyst *analyst_free(Analyst *analyst);

/* Starts the thread unless it runs, and has it look at the roster. */
int analyst_start(Analyst *analyst);

/* The backend's `announce` is called when it is done. -EBUSY if too many are waiting. */
int analyst_submit(Analyst *analyst, const Analysis *analysis, const Query *query, Job **ret);
void analyst_wait(Analyst *analyst, const Job *job);
Job *job_unref(Job *job);

void analyst_add_top_metrics(Analyst *analyst, const Roster *roster, Buffer *out);
