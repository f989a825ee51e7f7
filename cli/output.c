#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

static bool text_was_lost;

static bool wants_colour(void) {
    static int wanted = -1;
    if (wanted < 0) {
        const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
        wanted = !(refusal && refusal[0]) && !(terminal && streq(terminal, "dumb")) && isatty(STDOUT_FILENO);
    }
    return wanted;
}

Style style_of_state(const char *state) {
    if (streq(state, "counting") || streq(state, "sampling"))
        return STYLE_GOOD;
    if (streq(state, "failed") || streq(state, "invalid"))
        return STYLE_BAD;
    return streq(state, "disabled") || streq(state, "exited") ? STYLE_DIM : STYLE_DOUBTFUL;
}

PRINTF(1, 0) static char *format_printable(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        text_was_lost = true;
        return NULL;
    }
    text_make_printable(text);
    return text;
}

PRINTF(2, 0) static void print_arguments(Style style, const char *format, va_list arguments) {
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_GOOD] = "32", [STYLE_DOUBTFUL] = "33", [STYLE_BAD] = "31",
    };
    CLEANUP(freep) char *text = format_printable(format, arguments);
    if (!text || !text[0])
        return;
    if (style != STYLE_PLAIN && wants_colour())
        printf("\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, stdout);
}

void print_styled(Style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_arguments(style, format, arguments);
    va_end(arguments);
}

void print_line(Style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_arguments(style, format, arguments);
    va_end(arguments);
    putchar('\n');
}

void print_verbatim(char *text) {
    if (!isatty(STDOUT_FILENO)) {
        fputs(text, stdout);
        return;
    }
    for (char *line; (line = strsep(&text, "\n"));) {
        text_make_printable(line);
        printf("%s%s", line, text ? "\n" : "");
    }
}

int output_flush(void) {
    if (fflush(stdout) != 0 || ferror(stdout))
        return COMPLAIN(EXIT_FAILED, "cannot write the output: %s", strerror(-negative_errno()));
    return text_was_lost ? OUT_OF_MEMORY() : EXIT_OK;
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = format_printable(format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "perfstatctl: %s\n", text ? text : "out of memory");
}
