/* Macros and types that every file uses. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define BIT(n) (UINT64_C(1) << (n))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

/* Frees a local when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define DEFINE_CLEANUP(type, function)              \
    static inline void function##p(type *pointer) { \
        if (*pointer)                               \
            function(*pointer);                     \
    }

/* Moves ownership out of a variable that has a cleanup. */
#define TAKE(pointer)                          \
    __extension__({                            \
        __typeof__(pointer) taken = (pointer); \
        (pointer) = NULL;                      \
        taken;                                 \
    })

#define SWAP(a, b)                 \
    do {                           \
        __typeof__(a) other = (a); \
        (a) = (b);                 \
        (b) = other;               \
    } while (0)

/* Aligned to 8 bytes, so that structures of totals have no padding. */
__extension__ typedef unsigned __int128 uint128 __attribute__((aligned(8)));

static inline void freep(void *pointer) {
    free(*(void **)pointer);
}

static inline void closep(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* The result for a failed C library call; never zero, whatever errno holds. */
static inline int negative_errno(void) {
    int error = errno;
    return error > 0 ? -error : -EIO;
}

static inline bool streq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline unsigned bit_count(uint64_t bits) {
    return (unsigned)__builtin_popcountll(bits);
}

/* Removes the lowest set bit and returns its index. */
static inline unsigned bit_pop(uint64_t *bits) {
    unsigned index = (unsigned)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return index;
}

/* trunc(), without libm. A cast alone is undefined for the quotients that a damaged recording can give. */
static inline double whole_part(double number) {
    return number > -0x1p53 && number < 0x1p53 ? (double)(int64_t)number : number;
}
