#include "settings/edit.h"

#include <ctype.h>

#include "common/text.h"
#include "settings/document.h"

int edit_init(Edit *edit, EditKind kind, const char *type, const char *name, Error *error) {
    CLEANUP(buffer_clear) Buffer heading = {0};
    buffer_addf(&heading, "%s %s", type, name);
    edit->kind = kind;
    if (kind != EDIT_SET)
        buffer_add_text(&edit->lines, KEY_RESET "=yes\n");
    return buffer_text(&heading) ? section_init(&edit->section, heading.data, error) : -ENOMEM;
}

/* Gives what a file's reader makes of a value. A second line shows that the value does not swallow what follows. */
static int read_back(const char *value, Buffer *read, Error *error) {
    CLEANUP(document_clear) Document document = {0};
    CLEANUP(buffer_clear) Buffer text = {0};
    buffer_addf(&text, "Key=%s\nNext=1\n", value);
    if (text.failed || document_add_text(&document, "", text.data, text.size) < 0)
        return -ENOMEM;
    const Block *block = document.items;
    if (document.count != 1 || block->assignments.count != 2 || !block->assignments.items[0].key)
        return FAIL(error, -EINVAL, "a value cannot end in a backslash");
    buffer_add_text(read, block->assignments.items[0].value);
    return buffer_text(read) ? 0 : -ENOMEM;
}

/* A drop-in is read and written again with each change, so its values must come through that unchanged. */
static int settle_value(const char *value, Buffer *settled, Error *error) {
    for (const char *letter = value; *letter; letter++)
        if (iscntrl((unsigned char)*letter) && *letter != '\t')
            return FAIL(error, -EINVAL, "a value cannot have a line break or another control character");

    CLEANUP(buffer_clear) Buffer again = {0};
    int r = read_back(value, settled, error);
    if (r == 0)
        r = read_back(settled->data, &again, error);
    if (r == 0 && !streq(again.data, settled->data))
        return FAIL(error, -EINVAL, "leave out the outer quotes of %.60s", value);
    return r;
}

int edit_add_setting(Edit *edit, const char *setting, Error *error) {
    const char *equals = strchr(setting, '=');
    if (!equals)
        return FAIL(error, -EINVAL, "\"%.60s\" is not Key=value; quote a value that has spaces", setting);
    bool appends = equals > setting && equals[-1] == '+';
    char name[64];
    TEXT_FORMAT(name, "%.*s", (int)MIN(equals - setting - appends, 63), setting);

    const Key *key = key_find(edit->section.kind, text_trim(name), error);
    if (!key)
        return -EINVAL;
    bool gates_heading = edit->section.kind == SECTION_DAEMON && key->sections & BIT(SECTION_SAMPLER);
    if (key->flags & KEY_FILES_ONLY || streq(key->name, KEY_RESET) || gates_heading)
        return FAIL(error, -EINVAL, "%s= is set in files alone", key->name);
    if (appends && !key_is_list(key))
        return FAIL(error, -EINVAL, "%s= is no list, so it takes no +=", key->name);

    CLEANUP(buffer_clear) Buffer value = {0};
    int r = settle_value(equals + 1, &value, error);
    if (r == 0) /* so that a bad value is told of without a file and a line */
        r = key_assign(key, &edit->section, value.data, (Origin){0}, error);
    if (r < 0)
        return r == -ENOMEM ? r : -EINVAL;

    if (!appends && !string_list_contains(&edit->replaced_keys, key->name)) {
        r = string_list_add(&edit->replaced_keys, key->name);
        if (edit->kind == EDIT_SET && key_is_list(key) && value.size > 0)
            buffer_addf(&edit->lines, "%s=\n", key->name);
    }
    if (appends && !string_list_contains(&edit->replaced_keys, key->name))
        r = string_list_add(&edit->extended_keys, key->name);
    buffer_addf(&edit->lines, "%s=%s\n", key->name, value.data);
    return r < 0 ? r : buffer_status(&edit->lines);
}

void edit_clear(Edit *edit) {
    section_clear(&edit->section);
    buffer_clear(&edit->lines);
    string_list_clear(&edit->replaced_keys);
    string_list_clear(&edit->extended_keys);
}
