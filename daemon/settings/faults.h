/* What is wrong in a configuration, and where. */
#pragma once

#include "common/vector.h"

#define FAULT_LIMIT 100

typedef struct Origin {
    const char *file;
    unsigned line;
} Origin;

typedef struct Fault {
    char *file;
    unsigned line;
    char section[64];
    char message[512];
} Fault;

typedef struct Faults {
    VECTOR(Fault) list; /* the first FAULT_LIMIT */
    size_t count;
    bool fatal; /* one of them is not confined to a section that can be left out */
} Faults;

int faults_add(Faults *faults, Origin origin, const char *section, const char *message);
int faults_append(Faults *faults, const Faults *more);
void faults_forget(Faults *faults, const char *section);
void faults_clear(Faults *faults);

/* The first fault of a section, or NULL. */
const Fault *faults_find(const Faults *faults, const char *section);
