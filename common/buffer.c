#include "common/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/vector.h"

bool buffer_grow(Buffer *buffer, size_t extra) {
    if (!vector_reserve(&buffer->data, &buffer->capacity, MAX(buffer->size + extra + 1, 256), 1)) {
        buffer->failed = true;
        return false;
    }
    return true;
}

void buffer_clear(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_addf(Buffer *buffer, const char *format, ...) {
    size_t length = 0;
    for (int pass = 0; pass < 2; pass++) {
        char *end = buffer_reserve(buffer, length);
        if (!end)
            return;
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int written = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (written < 0)
            break;
        length = (size_t)written;
        if (length < room) {
            buffer->size += length;
            return;
        }
    }
    buffer->failed = true;
}

void buffer_add_decimal(Buffer *buffer, uint128 value, unsigned decimals) {
    char digits[48] = "";
    char *end = digits + sizeof(digits), *first = end;

    for (; value > UINT64_MAX; value /= 10)
        *--first = (char)('0' + value % 10);
    for (uint64_t rest = (uint64_t)value; rest > 0 || end - first <= decimals; rest /= 10)
        *--first = (char)('0' + rest % 10);

    char *point = end - decimals;
    buffer_add(buffer, first, (size_t)(point - first));
    while (end > point && end[-1] == '0')
        end--;
    if (end > point) {
        buffer_add_char(buffer, '.');
        buffer_add(buffer, point, (size_t)(end - point));
    }
}

void buffer_consume(Buffer *buffer, size_t size) {
    buffer->size -= size;
    if (buffer->size > 0 && size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

char *buffer_text(Buffer *buffer) {
    char *end = buffer_reserve(buffer, 0);
    if (!end || buffer->failed)
        return NULL;
    *end = '\0';
    return buffer->data;
}
