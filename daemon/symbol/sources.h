/* How the files behind addresses are reached. That differs between a daemon, a replay and perfstatctl. */
#pragma once

#include "kernel/kernel.h"

typedef struct Sources {
    bool recorded;     /* the samples may be another machine's, so only a build id shows that a file is theirs */
    const char *symfs; /* stands before every recorded path; may be empty */
    int (*open_path)(const char *path);
    int (*open_mapped)(const MappedFile *file); /* NULL without live tasks */
    int (*open_kallsyms)(void);
} Sources;

/* With this process's own rights. */
int sources_open_path(const char *path);
int sources_open_kallsyms(void);
