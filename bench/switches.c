/* Two processes on one CPU pass a byte to and fro. Prints the nanoseconds that one pass takes.
 *
 * usage: switches CGROUP.PROCS CGROUP.PROCS */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 50000

int main(int argc, char **argv) {
    int there[2], back[2];
    char byte = 0;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(0, &cpus);
    if (argc != 3 || pipe(there) < 0 || pipe(back) < 0 || sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
        errx(2, "usage: switches CGROUP.PROCS CGROUP.PROCS");
    int is_child = fork() == 0;
    if (write(open(argv[1 + is_child], O_WRONLY), "0", 1) < 0)
        err(1, "%s", argv[1 + is_child]);

    struct timespec start = {0}, end;
    for (int round = -1; round < ROUNDS; round++) {
        if (round == 0)
            clock_gettime(CLOCK_MONOTONIC, &start);
        if (is_child ? read(there[0], &byte, 1) < 0 || write(back[1], &byte, 1) < 0
                     : write(there[1], &byte, 1) < 0 || read(back[0], &byte, 1) < 0)
            return 1;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (!is_child)
        printf("%.1f\n",
               ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / (2 * ROUNDS));
    return 0;
}
