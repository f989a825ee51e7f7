/* Runs until it is killed through a tree of calls with thousands of stacks, some of which enter the kernel. */
#include <stdint.h>
#include <sys/stat.h>

typedef uint64_t Step(uint64_t state, unsigned depth);
static Step *const steps[32];

#define STEP(number)                                                                                                   \
    static __attribute__((noinline)) uint64_t step_##number(uint64_t state, unsigned depth) {                          \
        for (unsigned i = 0; i < 40 + (number); i++)                                                                   \
            state = state * 6364136223846793005U + (number);                                                           \
        struct stat status;                                                                                            \
        if (depth == 0)                                                                                                \
            return (number) % 8 ? state : state + (uint64_t)stat("/usr/bin", &status);                                 \
        return steps[((uint64_t)(number)*5 + (state >> 63) * (depth % 4 ? 1 : 7) + depth) % 32](state, depth - 1) + 1; \
    }

#define EACH_OF_EIGHT(action, tens)                                                                                 \
    action(tens##0) action(tens##1) action(tens##2) action(tens##3) action(tens##4) action(tens##5) action(tens##6) \
        action(tens##7)
#define EACH(action) EACH_OF_EIGHT(action, 1) EACH_OF_EIGHT(action, 2) EACH_OF_EIGHT(action, 3) EACH_OF_EIGHT(action, 4)
#define NAME(number) step_##number,

EACH(STEP)
static Step *const steps[32] = {EACH(NAME)};

int main(void) {
    for (uint64_t state = 1;;)
        state = steps[0](state, 12);
}
