/* The text of a drop-in that the daemon writes. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "common/string_list.h"
#include "settings/document.h"

/* Removes a section's lines: those of `keys`, or all for NULL. `removed` may be NULL, and gets them without a heading.
 * Fails on text that would not survive being written again. */
int layer_remove(Buffer *layer, const char *title, const StringList *keys, Buffer *removed, Error *error);

void layer_append(Buffer *layer, const char *title, const Buffer *lines);

/* Whether the section has a line there; with `key`, one that gives that key a value. */
bool document_has(const Document *document, const char *title, const char *key);
int layer_has(const Buffer *layer, const char *title, const char *key);

/* Whether a line there resets the key. */
int layer_empties(const Buffer *layer, const char *title, const char *key);
