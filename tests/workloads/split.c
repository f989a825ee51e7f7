/* Spends three parts of its time in heavy() and one in light(). The tests build it in several ways.
 *
 * usage: split MILLISECONDS [wait] [fork | thread | dlopen LIBRARY | jit | memfd | litter | plt | clock | name NAME]
 * With "wait", it prints a line and waits for one before it begins. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef HEAVY
#define HEAVY heavy
#endif
#define STEPS 100000
#define APART __attribute__((noinline, aligned(64)))

void HEAVY(void), light(void), work(void);
static long milliseconds;

/* A chain of multiplications takes the same time wherever it is placed, as long as it stays out of memory. */
static inline __attribute__((always_inline)) void spin(long steps) {
    volatile unsigned long seed = 3;
    register unsigned long value = seed;
    for (register long left = steps; left > 0; left--) {
        value *= value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

APART void HEAVY(void) {
    spin(3L * STEPS);
}

APART void light(void) {
    spin(STEPS);
}

/* Rounds of one length could fall in step with a sampling timer. */
APART void work(void) {
    static unsigned long seed;
    seed = seed * 6364136223846793005U + 1;
    spin((long)(seed >> 32) % STEPS);
    HEAVY();
    light();
}

static void call_library(void) {
    for (int i = 0; i < STEPS; i++)
        (void)gnu_get_libc_version();
}

static void read_clock(void) {
    struct timespec now;
    for (int i = 0; i < STEPS / 10; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static APART void *repeat(void *function) {
    struct timespec used;
    do {
        ((void (*)(void))function)();
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
    return NULL;
}

static void *map_memory_file(void) {
    int fd = memfd_create("code", 0);
    void *code =
        ftruncate(fd, 4096) == 0 ? mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED, fd, 0) : NULL;
    close(fd);
    return code;
}

static void *make_code(char *code) {
    char path[64];
    memcpy(code, (void *)light, 256);
    __builtin___clear_cache(code, code + 256);
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx 100 replaced\n%p 100 LazyCompile:~made here; \xff\n", (unsigned long)code, code);
    fclose(map);
    return code;
}

int main(int argc, char **argv) {
    milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    void *function = (void *)work;
    pthread_t thread;
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], "wait") == 0 && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() < 0))
            return 1;
        else if (strcmp(argv[i], "fork") == 0 && fork() > 0)
            return wait(NULL) < 0;
        else if (strcmp(argv[i], "thread") == 0)
            return pthread_create(&thread, NULL, repeat, function) || pthread_setname_np(thread, "second") ||
                   pthread_join(thread, NULL);
        else if (strcmp(argv[i], "dlopen") == 0)
            function = dlsym(dlopen(argv[++i], RTLD_NOW | RTLD_DEEPBIND), "work");
        else if (strcmp(argv[i], "name") == 0)
            prctl(PR_SET_NAME, argv[++i]);
        else if (strcmp(argv[i], "jit") == 0)
            function =
                make_code(mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        else if (strcmp(argv[i], "memfd") == 0)
            function = make_code(map_memory_file());
        else if (strcmp(argv[i], "litter") == 0)
            for (int count = 0; count < 100; count++)
                map_memory_file();
        else if (strcmp(argv[i], "plt") == 0)
            function = (void *)call_library;
        else if (strcmp(argv[i], "clock") == 0)
            function = (void *)read_clock;
    repeat(function);
    return 0;
}
