/* The events that this machine has. */
#pragma once

#include "pmu/machine.h"

typedef struct CatalogEntry {
    const char *name;
    const char *kind;
    const char *alias;       /* or NULL */
    const char *encoding;    /* or NULL */
    const char *description; /* or NULL */
} CatalogEntry;

typedef int (*CatalogVisitor)(const CatalogEntry *entry, void *userdata);

/* Stops at the visitor's first failure. Where tracefs cannot be read, lists the rest and sets `tracepoints_error`. */
int catalog_walk(const Machine *machine, bool with_vendors, CatalogVisitor visit, void *userdata,
                 int *tracepoints_error);
