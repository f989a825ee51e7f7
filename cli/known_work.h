/* Small workloads of which it is known what a PMU must see. */
#pragma once

#include "common/base.h"

#define KNOWN_PAGES 1000
#define KNOWN_INSTRUCTIONS 400000000

void known_faults(void);
void known_instructions(void);

/* These run for about a second of CPU time. */
void known_spin(void);
void known_coin(void);
void known_chase(void);
void known_sharing(void);
