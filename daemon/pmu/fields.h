/* A tracepoint's fields, from its format file. */
#pragma once

#include "expr/filter.h"

/* Adds comm, cpu and common_pid, which a filter may use on any tracepoint. */
int fields_parse(const char *format, bool is_system_call, TraceFieldList *fields);
