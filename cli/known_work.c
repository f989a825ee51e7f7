#include "cli/known_work.h"

#include <sys/mman.h>

#include "common/clock.h"
#include "common/known_loop.h"
#include "common/thread.h"

#define BATCH 1000000
#define CHASE_LINES ((size_t)1 << 22) /* 256 MiB, which few caches hold */

#define FOR_A_SECOND                                                         \
    for (int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + NS_PER_SECOND; \
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)

typedef struct Line {
    _Alignas(64) volatile size_t words[8];
} Line;

static uint64_t next_random(uint64_t state) {
    return state * 6364136223846793005U + 1442695040888963407U;
}

void known_faults(void) {
    size_t page = (size_t)getpagesize(), size = KNOWN_PAGES * page;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return;
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        ((volatile char *)pages)[at] = 1;
    munmap(pages, size);
}

void known_instructions(void) {
    known_loop(KNOWN_INSTRUCTIONS / 2);
}

__attribute__((no_sanitize("address", "undefined"))) void known_spin(void) {
    FOR_A_SECOND
    for (volatile int i = 0; i < BATCH; i++)
        continue;
}

void known_coin(void) {
    uint64_t state = 1;
    FOR_A_SECOND
    for (int i = 0; i < BATCH; i++)
        if ((state = next_random(state)) >> 63)
            __asm__ volatile("nop"); /* so that it stays a branch */
}

void known_chase(void) {
    CLEANUP(freep) Line *lines = aligned_alloc(sizeof(Line), CHASE_LINES * sizeof(Line));
    if (!lines)
        return;
    for (size_t i = 0; i < CHASE_LINES; i++)
        lines[i].words[0] = next_random(i) % CHASE_LINES; /* one cycle through all */
    size_t at = 0;
    FOR_A_SECOND
    for (int i = 0; i < BATCH; i++)
        at = lines[at].words[0];
}

static void *bump(void *word) {
    FOR_A_SECOND
    for (int i = 0; i < BATCH; i++)
        ++*(volatile size_t *)word;
    return NULL;
}

void known_sharing(void) {
    static Line line;
    pthread_t other;
    if (thread_start(&other, NULL, bump, (void *)&line.words[4]) < 0)
        return;
    bump((void *)&line.words[0]);
    pthread_join(other, NULL);
}
