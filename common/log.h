#pragma once

#include <syslog.h>

#include "common/base.h"

#define LOG_LINE_MAX 2048

void log_set_level(int level);

/* Writes one line to standard error, with any control characters replaced. `fields` are for the journal: "NAME=value"
 * each, and then NULL. */
void log_with(int level, const char *const *fields, const char *format, ...) PRINTF(3, 4);

/* Takes the lines in place of standard error. `fields` may be NULL. */
typedef void (*LogSink)(int level, const char *const *fields, const char *line);
void log_set_sink(LogSink sink);

#define log_at(level, ...) log_with(level, NULL, __VA_ARGS__)
#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)
