#include "sample/branch_type.h"

#include <linux/perf_event.h>

#define TYPE_SHIFT 20
#define NEW_TYPE_SHIFT 26
#define TYPE_IS_NEW 15

/* From here on the list follows the kernel's, and then that of its newer types. */
_Static_assert(BRANCH_SYSRET - BRANCH_UNCONDITIONAL == PERF_BR_SYSRET - PERF_BR_UNCOND, "the order of the types");
_Static_assert(BRANCH_ALIGNMENT_FAULT - BRANCH_UNCONDITIONAL == TYPE_IS_NEW - PERF_BR_UNCOND, "the order of the types");

BranchType branch_type_of(uint64_t flags, bool goes_forward) {
    unsigned type = flags >> TYPE_SHIFT & 0xf;
    if (type == TYPE_IS_NEW)
        type += flags >> NEW_TYPE_SHIFT & 0xf;
    if (type == PERF_BR_COND)
        return goes_forward ? BRANCH_CONDITIONAL_FORWARD : BRANCH_CONDITIONAL_BACKWARD;
    unsigned index = type + BRANCH_UNCONDITIONAL - PERF_BR_UNCOND;
    return type == PERF_BR_UNKNOWN || index >= BRANCH_TYPE_COUNT ? BRANCH_UNKNOWN : (BranchType)index;
}

const char *branch_type_name(BranchType type) {
    static const char *const names[BRANCH_TYPE_COUNT] = {
        "unknown",
        "conditional_forward",
        "conditional_backward",
        "unconditional",
        "indirect",
        "call",
        "indirect_call",
        "return",
        "syscall",
        "sysret",
        "conditional_call",
        "conditional_return",
        "exception_return",
        "interrupt",
        "system_error",
        "not_in_transaction",
        "alignment_fault",
        "data_fault",
        "instruction_fault",
        "architecture_1",
        "architecture_2",
        "architecture_3",
        "architecture_4",
        "architecture_5",
    };
    return names[type];
}
