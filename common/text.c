#include "common/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <unictype.h>
#include <unistr.h>

bool text_format(char *target, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(target, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && streq(text + length - suffix_length, suffix);
}

static void replace_unwanted(char *text, bool controls) {
    while (*text) {
        ucs4_t character;
        int length = u8_strmbtouc(&character, (const uint8_t *)text);
        /* sd-bus refuses a string with a noncharacter. */
        if (length < 0 || uc_is_property_not_a_character(character) ||
            (controls && (uc_is_cntrl(character) || uc_is_property_bidi_control(character)))) {
            length = MAX(length, 1);
            memset(text, '?', (size_t)length);
        }
        text += length;
    }
}

void text_make_utf8(char *text) {
    replace_unwanted(text, false);
}

void text_make_printable(char *text) {
    replace_unwanted(text, true);
}

int text_lookup(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcasecmp(names[i], name) == 0)
            return (int)i;
    return -1;
}
