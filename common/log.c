#include "common/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

static int max_level = LOG_INFO;
static LogSink log_sink;

void log_set_level(int level) {
    max_level = level;
}

void log_set_sink(LogSink sink) {
    log_sink = sink;
}

void log_with(int level, const char *const *fields, const char *format, ...) {
    if (level > max_level)
        return;

    char line[LOG_LINE_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    text_make_printable(line);
    if (log_sink)
        log_sink(level, fields, line);
    else
        (void)fprintf(stderr, "%s\n", line);
}
