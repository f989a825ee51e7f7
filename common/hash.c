#include "common/hash.h"

#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_secret;

__attribute__((constructor)) static void draw_secret(void) {
    if (getrandom(&hash_secret, sizeof(hash_secret), GRND_NONBLOCK) < 0)
        hash_secret = (uintptr_t)&hash_secret;
}

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed ^ hash_secret);
}

Digest digest_of_text(const char *text, uint64_t seed) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), seed ^ hash_secret);
    return (Digest){hash.low64, hash.high64};
}
