#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(Error *error, const char *format, ...) {
    Error formatted; /* the arguments may include the old message */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(formatted.text, sizeof(formatted.text), format, arguments);
    va_end(arguments);
    *error = formatted;
}

const char *error_text(const Error *error, int code) {
    return error->text[0] ? error->text : strerror(-code);
}
