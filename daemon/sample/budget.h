/* Lowers a sampler's rate while it costs more than it may, and raises it again. */
#pragma once

#include "common/base.h"

/* What the kernel is taken to spend on a sample. Its interrupts cannot be timed from here. */
#define SAMPLE_KERNEL_COST_NS 1000

typedef struct Budget {
    double slowdown; /* 1 or more */
    double overdraft_ns;
    int64_t calm_ns; /* how long twice the rate would have fitted */
} Budget;

/* `allowed` is CPU time over wall time. True if the slowdown has changed. */
bool budget_charge(Budget *budget, double cost_ns, int64_t elapsed_ns, double allowed);
