/* Hits two tracepoints with each call: its own as a system call, and signal:signal_generate. Prints the nanoseconds
 * that one takes. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"

#define CALLS 500000

int main(void) {
    pid_t self = getpid();
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++)
        kill(self, SIGWINCH);
    printf("%.1f\n", (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / CALLS);
    return 0;
}
