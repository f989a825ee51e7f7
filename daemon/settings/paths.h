/* Where the daemon's files are. They are fixed at the start, so the opener never takes a path on trust. */
#pragma once

#include <limits.h>

#include "common/error.h"

#define DEFAULT_SOCKET "/run/perfstatd/control"
#define SAVED_NAME "saved.conf"

/* The files that the daemon writes. */
typedef enum OwnFile {
    OWN_SAVED,
    OWN_RUNTIME,
    OWN_TOKEN,
    OWN_FILE_COUNT,
} OwnFile;

typedef struct Paths {
    const char *configuration;
    bool system;             /* the built-in default applies, and the file may be missing */
    char identity[PATH_MAX]; /* the same however the file's directory is spelt */
    const char *socket;
    const char *recording; /* to replay, or NULL */
    char own[OWN_FILE_COUNT][PATH_MAX];
} Paths;

/* Takes --config and --socket, each of which may be NULL. */
int paths_init(Paths *paths, const char *configuration, const char *socket, Error *error);
