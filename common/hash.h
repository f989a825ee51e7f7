/* Hashes that are wide enough to stand for what they were taken of. */
#pragma once

#include "common/base.h"

typedef struct Digest {
    uint64_t low, high;
} Digest;

/* Differs from run to run, so that no input can be made to collide. */
extern uint64_t hash_secret;

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);
Digest digest_of_text(const char *text, uint64_t seed);

/* Mixes two words, at least one of which must have a secret in it. */
static inline uint64_t hash_fold(uint64_t a, uint64_t b) {
    uint128 product = (uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
