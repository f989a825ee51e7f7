/* One table describes every verb. The checks of the command line, --help and bash completion all follow from it. */
#pragma once

#include "cli/client.h"

/* Gives the exit code. */
typedef int VerbFunction(Client *client, const Options *options);

typedef struct Verb {
    const char *name;
    const char *synopsis; /* of the arguments */
    const char *summary;
    const char *details;
    const char *examples; /* a line each, from the verb on */
    uint64_t options;     /* beside those of every verb */
    size_t least_arguments;
    size_t most_arguments;
    bool runs_command; /* what follows "--" */
    VerbFunction *run;
} Verb;

/* Ends with a verb that has no name. */
extern const Verb verb_table[];

static inline bool verb_is_on_samples(const Verb *verb) {
    return verb->options & BIT(OPTION_INPUT);
}

/* Names the nearest verb to the user if there is none. */
const Verb *verb_find(const char *name);

/* Refuses options and arguments that the verb does not take. */
int verb_check(const Verb *verb, const Options *options);

VerbFunction verb_status, verb_events, verb_stat, verb_summary, verb_snapshot, verb_intervals, verb_metrics;
VerbFunction verb_add, verb_set, verb_remove, verb_reload, verb_pause, verb_resume, verb_help;
VerbFunction verb_rules, verb_web, verb_selftest;
VerbFunction verb_samples, verb_top, verb_profile, verb_branches, verb_blocks, verb_pgo, verb_memory, verb_cache_lines;
