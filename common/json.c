#include "common/json.h"

#include "common/text.h"

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    CLEANUP(freep) char *copy = strdup(text);
    if (!copy)
        return NULL;
    text_make_utf8(copy);
    return json_string(copy);
}

json_t *json_count(uint128 count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static void drop(json_t **container) {
    json_decref(*container);
    *container = NULL;
}

void json_put(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value) < 0)
        drop(object);
}

void json_push(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) < 0)
        drop(array);
}

static int append(const char *text, size_t size, void *out) {
    buffer_add(out, text, size);
    return buffer_status(out);
}

int json_write(Buffer *out, json_t *value, bool pretty) {
    /* Every decimal of 15 digits survives a trip through a double, so none prints with noise. */
    size_t flags = JSON_REAL_PRECISION(15) | (pretty ? JSON_INDENT(2) : JSON_COMPACT);
    int r = value && json_dump_callback(value, append, out, flags) == 0 ? 0 : -ENOMEM;
    json_decref(value);
    out->failed |= r < 0;
    return r;
}
