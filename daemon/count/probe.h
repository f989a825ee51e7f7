/* One configured probe. Any change of it is a new one, which attaches before the old one stops. */
#pragma once

#include "count/attach.h"
#include "count/probe_program.h"
#include "count/status.h"

typedef struct Probe {
    ProbePlan plan;
    Totals *totals; /* shared with the one that it replaces, if their plans are equal */
    TaskIdentity identity;
    CpuMask online;
    Problem problem;
    bool paused, target_gone, is_fresh;

    pthread_mutex_t lock;  /* guards what follows against readers */
    ProbeProgram *program; /* NULL unless it counts */
    int64_t read_at;       /* 0 before its start and after its end */
    uint32_t *bin_rows;    /* 0 until a bin has had a hit */
} Probe;

/* `older` is the one of that name which it replaces, or NULL. Fails for lack of memory alone. */
int probe_new(const ProbePlan *plan, const Probe *older, const Machine *machine, bool paused, Probe **ret);
Probe *probe_free(Probe *probe);

/* Stops `older`, if there is one. */
void probe_start(Probe *probe, Probe *older);
void probe_stop(Probe *probe);

/* Any thread may. */
void probe_read(Probe *probe, int64_t now_ns);

/* True if the target task has just exited. */
bool probe_check_task(Probe *probe);

GroupStatus probe_describe(const Probe *probe);
