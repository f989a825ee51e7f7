/* Asks the PMU itself how many counters are free, and whether they count. */
#pragma once

#include "pmu/machine.h"

/* Call before anything is open. What cannot be tried stays as it is assumed. */
void calibration_run(Machine *machine);
