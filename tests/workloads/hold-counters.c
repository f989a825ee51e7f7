/* hold-counters COUNT: plays another tool that pins COUNT general counters of CPU 0, until it is killed. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: hold-counters COUNT");

    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .pinned = 1,
    };
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC) < 0)
            err(1, "cannot open a counter");

    if (puts("holding") < 0 || fflush(stdout) != 0)
        err(1, "cannot reply");
    pause();
    return 0;
}
