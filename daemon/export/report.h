/* The table of reports on counts, and the running of those and of analyses. A report is written piece by piece, so that
 * a long one takes little memory and lets other requests in between. */
#pragma once

#include "export/analyst.h"

typedef struct ReportRun ReportRun;

typedef struct Report {
    const char *name;
    unsigned parameters;
    bool follows; /* each piece is a document on one line, and waits for its interval */
    int (*write)(ReportRun *run, Buffer *out);
} Report;

struct ReportRun {
    const Report *report; /* one of these two */
    const Analysis *analysis;
    const Backend *backend;
    Query query;
    Cursor cursor;
    size_t pieces;
    bool watching;
    Job *job;
};

/* -ENOENT if nothing has that name. */
int report_init(ReportRun *run, const char *name, const Backend *backend);
const char *report_name_at(size_t index);

static inline unsigned report_parameters(const ReportRun *run) {
    return run->report ? run->report->parameters : run->analysis->parameters;
}

static inline bool report_follows(const ReportRun *run) {
    return run->report && run->report->follows;
}

/* For an analysis that has begun. -EAGAIN until the backend announces it. */
int report_answer(const ReportRun *run, Answer **ret, Error *error);

/* Once the parameters are set. -EINVAL if they clash, -ENOENT for an unknown group. */
int report_begin(ReportRun *run, Error *error);

/* For any other report. Appends a piece. Gives 1 if more follow, 0 at the end, and -EAGAIN until the next interval has
 * ended. */
int report_continue(ReportRun *run, Buffer *out);
void report_clear(ReportRun *run);
