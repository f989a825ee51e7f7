/* All that is printed on the daemon's word passes through here, and loses its control characters. */
#pragma once

#include "cli/exit_code.h"
#include "common/base.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_DOUBTFUL,
    STYLE_BAD,
} Style;

Style style_of_state(const char *state);

/* Standard output. A line feed in the text counts as a control character. */
void print_styled(Style style, const char *format, ...) PRINTF(2, 3);
void print_line(Style style, const char *format, ...) PRINTF(2, 3);

/* Byte for byte, except that a terminal gets no control character but line feeds. May change `text`. */
void print_verbatim(char *text);

int output_flush(void);

/* One line on standard error. */
void complain(const char *format, ...) PRINTF(1, 2);
#define COMPLAIN(exit_code, ...) (complain(__VA_ARGS__), (exit_code))
#define OUT_OF_MEMORY() COMPLAIN(EXIT_FAILED, "out of memory")
