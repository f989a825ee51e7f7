/* Configuration text as headings and assignments, before any of it has a meaning. */
#pragma once

#include "common/vector.h"

#define DOCUMENT_FILE_MAX ((size_t)1 << 20)

typedef struct Assignment {
    char *key;   /* NULL for a line that cannot be read */
    char *value; /* then, what is wrong with it */
    unsigned line;
} Assignment;

/* One heading and the lines under it. */
typedef struct Block {
    char *file;
    char *heading; /* NULL for the lines before the first */
    unsigned line;
    bool from_caller; /* not from the administrator's files */
    bool temporary;
    const struct Preset *preset; /* that it comes from, or NULL */
    VECTOR(Assignment) assignments;
} Block;

typedef VECTOR(Block) Document;

/* Both fail only for lack of memory. A file that cannot be read becomes one unreadable line before any heading. */
int document_add_text(Document *document, const char *file, const char *text, size_t size);
int document_add_unreadable(Document *document, const char *file, const char *why);
void document_clear(Document *document);
