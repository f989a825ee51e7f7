/* What the parsers of filters and of metrics share. */
#pragma once

#include "common/error.h"

#define NESTING_LIMIT 32

typedef struct Scanner {
    const char *text, *at;
    unsigned depth;
    Error *error;
} Scanner;

/* Skips white space, and gives the letter after it. */
char scanner_peek(Scanner *scanner);

/* Moves past the token if it comes next. */
bool scanner_take(Scanner *scanner, const char *token);

/* Both give -EINVAL, and a message with the present column. */
int scanner_fail(const Scanner *scanner, const char *format, ...) PRINTF(2, 3);
int scanner_expected(Scanner *scanner, const char *what);

/* Takes a run of letters, digits and `others`, or anything in quotes. */
int scanner_word(Scanner *scanner, const char *others, const char *what, char *word, size_t size);

/* Before a parser calls itself. It lowers `depth` afterwards. */
int scanner_descend(Scanner *scanner);
