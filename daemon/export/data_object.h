/* What a data address is shown as. The address itself never is. */
#pragma once

#include "export/analysis.h"

typedef struct DataObject {
    const char *kind; /* global, heap, stack, anonymous, file, kernel or unknown */
    const char *name;
    const char *file; /* or NULL */
    bool has_offset;
    uint64_t offset; /* from the start of what is named */
} DataObject;

/* Its texts last as long as the site's. */
DataObject data_object_of(const Site *site, MemoryAccess access);

/* "counters+8" for a symbol, and "[heap]+0x2a0" for a mapping. */
json_t *data_object_label(const DataObject *object);

/* A new object with its name, kind and file. */
json_t *data_object_describe(const DataObject *object);
