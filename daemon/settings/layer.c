#include "settings/layer.h"

#include "common/text.h"
#include "settings/keys.h"

static bool block_is(const Block *block, const char *title) {
    CLEANUP(section_clear) Section section = {0};
    Error ignored;
    return block->heading && section_init(&section, block->heading, &ignored) == 0 && streq(section.title, title);
}

static bool is_among(const StringList *keys, const char *key) {
    return !keys || text_lookup((const char *const *)keys->items, keys->count, key) >= 0;
}

int layer_remove(Buffer *layer, const char *title, const StringList *keys, Buffer *removed, Error *error) {
    CLEANUP(document_clear) Document document = {0};
    if (!buffer_text(layer) || document_add_text(&document, "", layer->data, layer->size) < 0)
        return -ENOMEM;

    const char *open_heading = "";
    layer->size = 0;
    VECTOR_FOREACH(block, document) {
        bool concerned = block_is(block, title);
        VECTOR_FOREACH(assignment, block->assignments) {
            if (!block->heading || !assignment->key)
                return FAIL(error, -EINVAL,
                            "a drop-in of earlier changes has a faulty line; perfstatd --check names it");
            Buffer *target = concerned && is_among(keys, assignment->key) ? removed : layer;
            if (target == layer && !streq(open_heading, block->heading)) {
                buffer_addf(layer, "\n[%s]\n", block->heading);
                open_heading = block->heading;
            }
            if (target)
                buffer_addf(target, "%s=%s\n", assignment->key, assignment->value);
        }
    }
    return buffer_status(layer) < 0 || (removed && removed->failed) ? -ENOMEM : 0;
}

void layer_append(Buffer *layer, const char *title, const Buffer *lines) {
    if (lines->size > 0) {
        buffer_addf(layer, "\n[%s]\n", title);
        buffer_add(layer, lines->data, lines->size);
    }
}

static bool has_line(const Document *document, const char *title, const char *key, bool with_value) {
    VECTOR_FOREACH(block, *document)
        if (block_is(block, title)) {
            if (!key)
                return true;
            VECTOR_FOREACH(line, block->assignments)
                if (line->key && strcasecmp(line->key, key) == 0 && (line->value[0] != '\0') == with_value)
                    return true;
        }
    return false;
}

bool document_has(const Document *document, const char *title, const char *key) {
    return has_line(document, title, key, true);
}

static int layer_has_line(const Buffer *layer, const char *title, const char *key, bool with_value) {
    CLEANUP(document_clear) Document document = {0};
    if (layer->size > 0 && document_add_text(&document, "", layer->data, layer->size) < 0)
        return -ENOMEM;
    return has_line(&document, title, key, with_value);
}

int layer_has(const Buffer *layer, const char *title, const char *key) {
    return layer_has_line(layer, title, key, true);
}

int layer_empties(const Buffer *layer, const char *title, const char *key) {
    return layer_has_line(layer, title, key, false);
}
