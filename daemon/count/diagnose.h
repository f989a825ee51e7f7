/* From the errno of a failed open to a cause, a reason and a remedy. */
#pragma once

#include "kernel/kernel.h"
#include "plan/plan.h"

/* May open the event again, in other ways, to tell causes with one errno apart. */
void diagnose_open(Problem *problem, int code, const OpenRequest *request, const Event *event, const Machine *machine);

void diagnose_descriptor_limit(Problem *problem, size_t needed, size_t allowed);
void diagnose_never_runs(Problem *problem);
void diagnose_bpf(Problem *problem, int code);
void diagnose_locked_memory(Problem *problem, int code);
