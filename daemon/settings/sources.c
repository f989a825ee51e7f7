#include "settings/sources.h"

#include <fcntl.h>

#include "common/file.h"
#include "common/text.h"

#define BUNDLE_MAX (16 * DOCUMENT_FILE_MAX)

/* Followed by the name, with its NUL, and the text. */
typedef struct Entry {
    int32_t error;
    uint32_t name_size, text_size;
} Entry;

static void add_entry(Buffer *bundle, const char *name, int error, const Buffer *text) {
    Entry entry = {error, (uint32_t)strlen(name) + 1, error ? 0 : (uint32_t)text->size};
    buffer_add(bundle, &entry, sizeof(entry));
    buffer_add(bundle, name, entry.name_size);
    buffer_add(bundle, text->data, entry.text_size);
}

static void add_file(Buffer *bundle, const char *path, bool optional) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = bundle->size > BUNDLE_MAX ? -E2BIG : file_read(AT_FDCWD, path, DOCUMENT_FILE_MAX, &text);
    if (r != -ENOENT || !optional)
        add_entry(bundle, path, r, &text);
}

int sources_bundle(const Paths *paths, Buffer *bundle) {
    CLEANUP(string_list_clear) StringList names = {0};
    char path[PATH_MAX];
    add_file(bundle, paths->configuration, paths->system);

    TEXT_FORMAT(path, "%s.d", paths->configuration);
    int r = file_list(&names, AT_FDCWD, "%s", path);
    if (r < 0 && r != -ENOENT && r != -ENOTDIR)
        add_entry(bundle, path, r, &(Buffer){0});

    VECTOR_FOREACH(name, names) {
        TEXT_FORMAT(path, "%s.d/%s", paths->configuration, *name);
        if (text_ends_with(*name, ".conf") && !streq(path, paths->own[OWN_SAVED]))
            add_file(bundle, path, false);
    }
    return buffer_status(bundle);
}

int sources_unbundle(const Buffer *bundle, Document *document) {
    Entry entry;
    int r = 0;
    for (size_t at = 0; r == 0 && at < bundle->size; at += sizeof(entry) + entry.name_size + entry.text_size) {
        memcpy(&entry, bundle->data + at, sizeof(entry));
        const char *name = bundle->data + at + sizeof(entry);
        if (entry.error == 0)
            r = document_add_text(document, name, name + entry.name_size, entry.text_size);
        else
            r = document_add_unreadable(document, name,
                                        entry.error == -EFBIG ? "the file is larger than the limit of 1 MiB"
                                        : entry.error == -E2BIG
                                            ? "the files together are larger than the limit of 16 MiB"
                                            : strerror(-entry.error));
    }
    return r;
}
