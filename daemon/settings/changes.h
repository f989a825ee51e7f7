/* What callers have changed, as layers over the administrator's files: saved, until reboot, then temporary. */
#pragma once

#include "settings/edit.h"
#include "settings/layer.h"
#include "settings/paths.h"

#define LEASE_LIMIT 256

/* How long something lasts. With neither field set, until it is undone. */
typedef struct Term {
    int64_t deadline_ns; /* on CLOCK_BOOTTIME */
    const void *holder;  /* a connection */
} Term;

/* A temporary change, or a pause, which has no title. */
typedef struct Lease {
    Term term;
    char title[sizeof(((Section *)0)->title)];
    Buffer text;
    bool defines; /* it adds or removes its section */
} Lease;

typedef struct Changes {
    Buffer layers[OWN_RUNTIME + 1]; /* by OwnFile, without their files' first lines */
    VECTOR(Lease) leases;
} Changes;

static inline bool term_is_limited(Term term) {
    return term.deadline_ns > 0 || term.holder;
}

int changes_copy(Changes *copy, const Changes *changes);
void changes_clear(Changes *changes);

/* After a failure the changes are fit only to be cleared. `files` are the administrator's. */
int changes_edit(Changes *changes, const Edit *edit, Term term, bool save, const Document *files, Error *error);

int changes_pause(Changes *changes, Term term, Error *error);
bool changes_paused(const Changes *changes);

/* Ends the leases for which `ends` holds, and those that build on them. Gives how many. */
size_t changes_end_leases(Changes *changes, bool (*ends)(const Lease *lease, const void *argument),
                          const void *argument);

/* The earliest deadline, or 0. */
int64_t changes_next_deadline(const Changes *changes);
