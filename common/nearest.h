/* Finds the valid name that is nearest to a misspelt one. */
#pragma once

#include "common/base.h"

#define NEAREST_NAME_MAX 128

typedef struct Nearest {
    const char *wanted;
    char best[NEAREST_NAME_MAX]; /* empty until a candidate is offered */
    unsigned distance;           /* letters added, dropped, changed or swapped; case is ignored */
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);
