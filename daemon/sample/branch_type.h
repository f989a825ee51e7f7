/* The one list of branch types. */
#pragma once

#include "common/base.h"

typedef enum BranchType {
    BRANCH_UNKNOWN,
    BRANCH_CONDITIONAL_FORWARD,
    BRANCH_CONDITIONAL_BACKWARD,
    BRANCH_UNCONDITIONAL,
    BRANCH_INDIRECT,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_SYSCALL,
    BRANCH_SYSRET,
    BRANCH_CONDITIONAL_CALL,
    BRANCH_CONDITIONAL_RETURN,
    BRANCH_EXCEPTION_RETURN,
    BRANCH_INTERRUPT,
    BRANCH_SYSTEM_ERROR,
    BRANCH_NOT_IN_TRANSACTION,
    BRANCH_ALIGNMENT_FAULT,
    BRANCH_DATA_FAULT,
    BRANCH_INSTRUCTION_FAULT,
    BRANCH_ARCHITECTURE_1,
    BRANCH_ARCHITECTURE_2,
    BRANCH_ARCHITECTURE_3,
    BRANCH_ARCHITECTURE_4,
    BRANCH_ARCHITECTURE_5,
    BRANCH_TYPE_COUNT,
} BranchType;

/* The widest boundary between a branch and its target. */
typedef enum Crossing {
    CROSSING_NONE,
    CROSSING_4K,
    CROSSING_2M,
    CROSSING_COUNT,
} Crossing;

/* From the flags of a record whose event asked for types. */
BranchType branch_type_of(uint64_t flags, bool goes_forward);
const char *branch_type_name(BranchType type);
