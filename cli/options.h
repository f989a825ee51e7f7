/* The command line. Options may stand before or after the verb. */
#pragma once

#include "common/vector.h"

typedef enum OptionId {
    OPTION_EVENT,
    OPTION_PID,
    OPTION_TID,
    OPTION_CPU,
    OPTION_COUNT,
    OPTION_BY,
    OPTION_GROUP,
    OPTION_FROM,
    OPTION_TO,
    OPTION_SINCE,
    OPTION_SECONDS,
    OPTION_SAMPLER,
    OPTION_PROCESS,
    OPTION_THREAD,
    OPTION_UNIT,
    OPTION_POD,
    OPTION_CGROUP,
    OPTION_IDLE,
    OPTION_SORT,
    OPTION_ROWS,
    OPTION_DIFF,
    OPTION_BASE_FROM,
    OPTION_BASE_TO,
    OPTION_FORMAT,
    OPTION_WEIGHT,
    OPTION_COLUMNS,
    OPTION_PATH,
    OPTION_BUILD_ID,
    OPTION_INPUT,
    OPTION_SYMFS,
    OPTION_FRESH,
    OPTION_RESET,
    OPTION_FOR,
    OPTION_SAVE,
    OPTION_FORCE,
    OPTION_CSV,
    OPTION_JSON,
    OPTION_PRETTY,
    OPTION_SOCKET,
    OPTION_TIMEOUT,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_LIMIT,
} OptionId;

#define OPTIONS_OF_EVERY_VERB (BIT(OPTION_SOCKET) | BIT(OPTION_TIMEOUT) | BIT(OPTION_HELP) | BIT(OPTION_VERSION))

typedef struct Option {
    const char *name;
    const char *value_name; /* NULL for a flag */
    const char *help;
    const char *selects;      /* for a verb on samples: the HTTP parameter that it stands for, */
    const char *selects_help; /* and its help there */
    char letter;
    bool is_query; /* the HTTP parameter of the same name */
    bool is_list;  /* repeats add up, with commas */
} Option;

extern const Option option_table[OPTION_LIMIT];

typedef struct Options {
    char *values[OPTION_LIMIT]; /* NULL if not given, empty for a flag */
    const char *verb;
    bool on_samples; /* the verb is */
    VECTOR(const char *) arguments;
    char **after_dashes; /* NULL without "--" */
    int64_t timeout_ns;
} Options;

int options_parse(Options *options, int argc, char **argv);
void options_clear(Options *options);

/* Takes the words after "--" as arguments, for a verb that runs no command. */
int options_absorb_rest(Options *options);

/* Refuses values that cannot be right, and options that exclude each other. */
int options_check(Options *options);

/* Of an option that options_check() found to be a positive number; 0 if it was not given. */
uint64_t option_number(const Options *options, OptionId id);

static inline bool option_given(const Options *options, OptionId id) {
    return options->values[id] != NULL;
}
