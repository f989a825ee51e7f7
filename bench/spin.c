/* Reads the clock for half a second, and prints the wall time that a second of its own running takes, in nanoseconds.
 * Unlike the time of fixed work, that does not follow the CPU's speed. */
#include <stdio.h>

#include "common/clock.h"

#define INTERRUPTED_NS 500

int main(void) {
    int64_t start = clock_ns(CLOCK_MONOTONIC), last = start, own = 0;
    for (int64_t now; last - start < NS_PER_SECOND / 2; last = now)
        if ((now = clock_ns(CLOCK_MONOTONIC)) - last < INTERRUPTED_NS)
            own += now - last;
    printf("%.0f\n", 1e9 * (double)(last - start) / (double)own);
    return 0;
}
