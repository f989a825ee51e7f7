/* A caller's request to add, set or remove a section, turned into lines that are safe to put in a drop-in. */
#pragma once

#include "common/string_list.h"
#include "settings/keys.h"

typedef enum EditKind {
    EDIT_ADD,
    EDIT_SET,
    EDIT_REMOVE,
} EditKind;

typedef struct Edit {
    EditKind kind;
    Section section; /* for its kind, name and title */
    Buffer lines;
    StringList replaced_keys, extended_keys;
} Edit;

int edit_init(Edit *edit, EditKind kind, const char *type, const char *name, Error *error);

/* Takes "Key=value" or "Key+=value". */
int edit_add_setting(Edit *edit, const char *setting, Error *error);
void edit_clear(Edit *edit);
