/* One instance of a probe's BPF program, with its gates. */
#pragma once

#include "plan/probe_plan.h"

typedef struct ProbeProgram ProbeProgram;

/* Attaches it, unarmed. Gives NULL with a problem if the kernel refuses. */
int probe_program_open(const ProbePlan *plan, const Machine *machine, int64_t born_before_ns, ProbeProgram **ret,
                       Problem *problem);
ProbeProgram *probe_program_free(ProbeProgram *program);

ProbeCommon *probe_program_common(const ProbeProgram *program);
const ProbeValue *probe_program_value(const ProbeProgram *program, size_t bin);

/* What all CPUs have added to a word since the last call for it. */
uint64_t probe_program_take(ProbeProgram *program, size_t word);

/* Gives it the event to write a CPU's stacks to. */
int probe_program_connect(const ProbeProgram *program, uint32_t cpu, int fd);
