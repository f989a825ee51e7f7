/* What the verbs on samples share: a report from the daemon or from a recording, and the lines about it. */
#pragma once

#include "cli/client.h"
#include "cli/table.h"

typedef struct Fetched {
    Buffer body;
    bool is_binary;
    json_t *about;
    int exit_code; /* once it is shown: a damaged recording is a failure */
} Fetched;

int analysis_fetch(Client *client, const Options *options, const char *name, Fetched *fetched);
int input_analyse(const Options *options, const char *name, const json_t *query, Fetched *fetched);
void fetched_clear(Fetched *fetched);

/* Prints a report that is no JSON as it is, and the lines about it to standard error. */
int analysis_dump(Client *client, const Options *options, const char *name);

/* Prints a JSON report as it is with --json, and otherwise through `show`. */
typedef int ShowFunction(json_t *document, const Options *options);
int analysis_show(Client *client, const Options *options, const char *name, ShowFunction *show);

/* The window, and what was lost in it. With `aside`, to standard error. */
void about_print(const char *title, const json_t *about, bool aside);

/* One member of each row of a report, as a column. */
typedef enum CellKind {
    CELL_TEXT,
    CELL_FILE,
    CELL_COUNT,
    CELL_DECIMAL,
    CELL_PERCENT,
    CELL_CHANGE,
} CellKind;

typedef struct Field {
    const char *title; /* NULL for one that is in CSV alone */
    const char *member;
    CellKind kind;
} Field;

/* A new array of an object's members, each of which gets its name under `key`. */
json_t *rows_of_members(json_t *object, const char *key);

/* The fields end with one without a member. Those that no row has are left out. */
int rows_print(const json_t *rows, const Field *fields, bool csv);

/* The same for people, under a title if there are any. */
int rows_print_titled(const char *title, const json_t *rows, const Field *fields);

/* clang-format off */
#define TASK_COLUMNS \
    {"PID", "pid", CELL_TEXT}, {"PROCESS", "process", CELL_TEXT}, {"TID", "tid", CELL_TEXT}, \
    {"THREAD", "thread", CELL_TEXT}, {"UNIT", "unit", CELL_TEXT}, {"POD", "pod", CELL_TEXT}, \
    {"CGROUP", "cgroup", CELL_TEXT}
/* clang-format on */
