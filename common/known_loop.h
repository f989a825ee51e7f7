#pragma once

#include "common/base.h"

/* Executes two instructions for each round. False where the architecture has no such loop. */
static inline __attribute__((always_inline)) bool known_loop(uint64_t rounds) {
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
    return true;
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
    return true;
#else
    return rounds == 0;
#endif
}
