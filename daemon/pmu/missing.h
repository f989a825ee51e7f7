/* Explains the parts of an event that this machine lacks, and tells those from misspellings. */
#pragma once

#include "pmu/event.h"

/* `code` is what looking it up gave. */
int missing_tracepoint(const Machine *machine, const char *name, int code, Event *event);
int missing_pmu(const Machine *machine, const char *name, Event *event);
int missing_term(const Machine *machine, const Pmu *pmu, const char *name, Event *event);
