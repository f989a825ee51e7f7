/* The syntax of the Prometheus text format. */
#pragma once

#include "common/buffer.h"

void exposition_header(Buffer *out, const char *name, const char *type, const char *help, const char *help_subject);

/* Writes `name="value"` after `*separator`, which starts as '{'. */
void exposition_label(Buffer *out, char *separator, const char *name, const char *value);
void exposition_number_label(Buffer *out, char *separator, const char *name, unsigned value);

/* Closes the labels, and ends the line with raw * factor. */
void exposition_value(Buffer *out, char separator, uint128 raw, double factor);

/* A family of one series without labels. None if `raw` is negative. */
void exposition_single(Buffer *out, const char *name, const char *type, const char *help, int64_t raw, double factor);
