#include "export/exposition.h"

/* Text must be valid UTF-8 already. */
static void add_escaped(Buffer *out, const char *text, bool quoted) {
    char *start = buffer_reserve(out, 2 * strlen(text)), *end = start;
    if (!start)
        return;
    for (; *text; text++) {
        if (*text == '\\' || *text == '\n' || (quoted && *text == '"'))
            *end++ = '\\';
        *end++ = (char)(*text == '\n' ? 'n' : *text);
    }
    out->size += (size_t)(end - start);
}

void exposition_header(Buffer *out, const char *name, const char *type, const char *help, const char *help_subject) {
    buffer_add_text(out, "# HELP ");
    buffer_add_text(out, name);
    buffer_add_char(out, ' ');
    buffer_add_text(out, help);
    if (help_subject)
        add_escaped(out, help_subject, false);
    buffer_add_text(out, ".\n# TYPE ");
    buffer_add_text(out, name);
    buffer_add_char(out, ' ');
    buffer_add_text(out, type);
    buffer_add_char(out, '\n');
}

static void open_label(Buffer *out, char *separator, const char *name) {
    buffer_add_char(out, *separator);
    buffer_add_text(out, name);
    buffer_add_text(out, "=\"");
    *separator = ',';
}

void exposition_label(Buffer *out, char *separator, const char *name, const char *value) {
    open_label(out, separator, name);
    add_escaped(out, value, true);
    buffer_add_char(out, '"');
}

void exposition_number_label(Buffer *out, char *separator, const char *name, unsigned value) {
    open_label(out, separator, name);
    buffer_add_decimal(out, value, 0);
    buffer_add_char(out, '"');
}

void exposition_value(Buffer *out, char separator, uint128 raw, double factor) {
    if (separator == ',')
        buffer_add_char(out, '}');
    buffer_add_char(out, ' ');
    if (factor == 1 || factor == 1e-9)
        buffer_add_decimal(out, raw, factor == 1 ? 0 : 9);
    else
        buffer_addf(out, "%.17g", (double)raw * factor);
    buffer_add_char(out, '\n');
}

void exposition_single(Buffer *out, const char *name, const char *type, const char *help, int64_t raw, double factor) {
    if (raw < 0)
        return;
    exposition_header(out, name, type, help, NULL);
    buffer_add_text(out, name);
    exposition_value(out, '{', (uint64_t)raw, factor);
}
