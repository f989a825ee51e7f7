/* All counter groups and probes. The main thread changes them; any thread may read them, and a reader never waits for
 * an open or a close. */
#pragma once

#include "count/group.h"
#include "count/probe_program.h"
#include "count/status.h"

typedef struct Counting Counting;

typedef enum Reader {
    READER_CHANGE,
    READER_TIMER,   /* reads energy, whose fine trace is a side channel, once a second at most */
    READER_REQUEST, /* skips it */
} Reader;

Counting *counting_new(void);
Counting *counting_free(Counting *counting);
DEFINE_CLEANUP(Counting *, counting_free)

/* Opens what a plan needs and is not open yet, and disturbs nothing. Follow it with one of the next two, also when it
 * fails. A group that has not changed keeps its counters. */
int counting_prepare(Counting *counting, const Plan *plan, const Machine *machine, unsigned flags);
void counting_abandon(Counting *counting);

/* True if counters were replaced unasked. */
bool counting_commit(Counting *counting);

/* Between those: how the new and changed groups came out, and whether one would make hardware groups take turns. */
int counting_describe_new(const Counting *counting, GroupStatusList *statuses);
bool counting_would_multiplex(const Counting *counting, const char *name);

/* Makes the counters fit the machine as it is now. Gives 1 if that reopened any. */
int counting_tend(Counting *counting, const Machine *machine, unsigned flags);

bool counting_wants_retry(const Counting *counting);

/* Whether a target has exited or lost its events since the last call, so that it is time to tend. */
bool counting_check_tasks(Counting *counting);
bool counting_has_task_target(const Counting *counting);

int counting_describe(const Counting *counting, GroupStatusList *statuses);

/* NULL unless that probe counts. */
const ProbeProgram *counting_probe_program(const Counting *counting, const char *name);

/* Reads every counter once. True if the health of any changed, so that it is time to tend. Allocates only for a new
 * cgroup's row, and folds that into `other` if it cannot. */
bool counting_read(Counting *counting, Reader reader);
