#include "expr/scanner.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

char scanner_peek(Scanner *scanner) {
    while (isspace((unsigned char)*scanner->at))
        scanner->at++;
    return *scanner->at;
}

bool scanner_take(Scanner *scanner, const char *token) {
    const char *rest = scanner_peek(scanner) ? text_after(scanner->at, token) : NULL;
    scanner->at = rest ? rest : scanner->at;
    return rest;
}

int scanner_fail(const Scanner *scanner, const char *format, ...) {
    Error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.text, sizeof(cause.text), format, arguments);
    va_end(arguments);
    return FAIL(scanner->error, -EINVAL, "column %td: %s", scanner->at - scanner->text + 1, cause.text);
}

int scanner_expected(Scanner *scanner, const char *what) {
    return scanner_peek(scanner) ? scanner_fail(scanner, "expected %s before \"%.20s\"", what, scanner->at)
                                 : scanner_fail(scanner, "expected %s at the end", what);
}

int scanner_word(Scanner *scanner, const char *others, const char *what, char *word, size_t size) {
    char first = scanner_peek(scanner);
    bool quoted = first == '"' || first == '\'';
    const char *start = scanner->at + quoted, *end = quoted ? strchr(start, first) : start;
    if (!end)
        return scanner_fail(scanner, "the quote is not closed");
    while (!quoted && *end && (isalnum((unsigned char)*end) || strchr(others, *end)))
        end++;
    if (!quoted && end == start)
        return scanner_expected(scanner, what);
    if ((size_t)(end - start) >= size)
        return scanner_fail(scanner, "%s may have %zu characters", what, size - 1);
    text_format(word, size, "%.*s", (int)(end - start), start);
    scanner->at = end + quoted;
    return 0;
}

int scanner_descend(Scanner *scanner) {
    return ++scanner->depth > NESTING_LIMIT ? scanner_fail(scanner, "it is nested over %d deep", NESTING_LIMIT) : 0;
}
