/* The lines of /proc/PID/maps. */
#pragma once

#include "common/base.h"

typedef struct MapsLine {
    uint64_t start, end, offset;
    uint64_t device, inode;
    bool executable, shared;
    const char *path; /* empty for anonymous memory; without the kernel's " (deleted)" */
} MapsLine;

/* Takes the next line off the text, in place. False at the end. Skips lines that are not of that form. */
bool maps_next(char **text, MapsLine *line);
