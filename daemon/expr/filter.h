/* Filters over a tracepoint's fields, in perf's syntax. */
#pragma once

#include "common/error.h"
#include "common/vector.h"
#include "expr/filter_layout.h"

#define FILTER_TEXT_MAX 2048

typedef struct TraceField {
    char name[64];
    FieldAccess access;
    bool is_pointer;
} TraceField;

typedef VECTOR(TraceField) TraceFieldList;

/* One filter for two judges. */
typedef struct Filter {
    FilterTable table;
    char text[FILTER_TEXT_MAX]; /* as the kernel takes it; empty for none */
} Filter;

int filter_parse(const char *text, const TraceFieldList *fields, Filter *filter, Error *error);

/* NULL, with the valid names in `error`, if there is none of that name. */
const TraceField *field_find(const TraceFieldList *fields, const char *name, Error *error);

static inline bool field_is_text(const FieldAccess *field) {
    return field->source >= SOURCE_TEXT && field->source <= SOURCE_COMM;
}

static inline void field_list_clear(TraceFieldList *fields) {
    VECTOR_CLEAR(*fields);
}
