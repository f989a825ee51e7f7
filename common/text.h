#pragma once

#include "common/base.h"

/* Writes into a fixed array. False if the text had to be cut. */
bool text_format(char *target, size_t size, const char *format, ...) PRINTF(3, 4);
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_COPY(array, source) text_format(array, sizeof(array), "%s", source)

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* What follows the prefix, or NULL. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Replaces each byte that is not part of valid UTF-8 by '?', in place. */
void text_make_utf8(char *text);

/* The same, and control characters too, for a terminal or a log. */
void text_make_printable(char *text);

/* The index of `name` among `names` in any letter case, or -1. */
int text_lookup(const char *const *names, size_t count, const char *name);
