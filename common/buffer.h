/* A growing run of bytes. Running out of memory sets `failed`, so a writer checks once, at its end. */
#pragma once

#include "common/base.h"

typedef struct Buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} Buffer;

bool buffer_grow(Buffer *buffer, size_t extra);
void buffer_clear(Buffer *buffer);

/* Room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra) {
    if (extra >= buffer->capacity - buffer->size && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, const void *data, size_t size) {
    char *end = buffer_reserve(buffer, size);
    if (end && size > 0) {
        memcpy(end, data, size);
        buffer->size += size;
    }
}

static inline void buffer_add_text(Buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(Buffer *buffer, char character) {
    buffer_add(buffer, &character, 1);
}

void buffer_addf(Buffer *buffer, const char *format, ...) PRINTF(2, 3);

/* Writes value / 10^decimals exactly, which printf cannot do for 128 bits. */
void buffer_add_decimal(Buffer *buffer, uint128 value, unsigned decimals);

/* Removes bytes from the front. */
void buffer_consume(Buffer *buffer, size_t size);

/* The contents as a string that the buffer still owns, or NULL if it failed. */
char *buffer_text(Buffer *buffer);

static inline int buffer_status(const Buffer *buffer) {
    return buffer->failed ? -ENOMEM : 0;
}
