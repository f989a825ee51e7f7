/* The one table that describes every key. */
#pragma once

#include "common/error.h"
#include "settings/section.h"

#define KEY_RESET "Reset"

enum {
    KEY_FILES_ONLY = 1, /* a caller may not set it */
};

typedef struct ValueType ValueType;

typedef struct Key {
    const char *name;
    uint64_t sections; /* a bit for each SectionKind that has it */
    const ValueType *type;
    size_t offset;
    const char *fallback;
    const char *minimum, *maximum; /* of a number, in its own spelling */
    uint64_t flags;
} Key;

/* NULL, with the nearest valid name in `error`, if that kind of section has no such key. */
const Key *key_find(SectionKind kind, const char *name, Error *error);

bool key_is_list(const Key *key);

/* An empty value resets the key. -ENOMEM aside, a failure is the value's fault. */
int key_assign(const Key *key, Section *section, const char *value, Origin origin, Error *error);

/* Reads "Group web", and gives every key its default. */
int section_init(Section *section, const char *heading, Error *error);
void section_clear(Section *section);
