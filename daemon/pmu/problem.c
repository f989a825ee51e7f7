#include "pmu/problem.h"

#include <stdarg.h>
#include <stdio.h>

void problem_set(Problem *problem, Cause cause, const char *remedy, const char *reason_format, ...) {
    *problem = (Problem){.cause = cause, .remedy = remedy};
    va_list arguments;
    va_start(arguments, reason_format);
    (void)vsnprintf(problem->reason, sizeof(problem->reason), reason_format, arguments);
    va_end(arguments);
}

void problem_set_no_pmu(Problem *problem) {
    problem_set(problem, CAUSE_NO_PMU,
                "give the VM a virtual PMU (KVM: -cpu host) or use a machine type that has one; software events and "
                "tracepoints work without it",
                "this machine has no hardware PMU, as is usual in a VM");
}

const char *cause_name(Cause cause) {
    static const char *const names[] = {
        [CAUSE_NONE] = "none",
        [CAUSE_NO_PMU] = "no-pmu",
        [CAUSE_NOT_SUPPORTED] = "not-supported",
        [CAUSE_PARANOID] = "paranoid",
        [CAUSE_CAPABILITY] = "capability",
        [CAUSE_GROUP_TOO_LARGE] = "group-too-large",
        [CAUSE_NEVER_RUNS] = "never-runs",
        [CAUSE_DESCRIPTOR_LIMIT] = "descriptor-limit",
        [CAUSE_NO_TARGET] = "no-target",
        [CAUSE_BUSY] = "busy",
        [CAUSE_ERROR] = "error",
        [CAUSE_CONFIGURATION] = "configuration",
        [CAUSE_PAUSED] = "paused",
        [CAUSE_UNSOUND_PMU] = "unsound-pmu",
        [CAUSE_NO_ROOM] = "no-room",
    };
    return names[cause];
}

bool cause_is_transient(Cause cause) {
    return cause == CAUSE_NEVER_RUNS || cause == CAUSE_DESCRIPTOR_LIMIT || cause == CAUSE_BUSY || cause == CAUSE_ERROR;
}
