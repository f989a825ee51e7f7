/* Reading a reply. A member that is missing or of another type reads as empty, so no reply can crash a verb. */
#pragma once

#include "common/json.h"

static inline const char *string_or_empty(const json_t *value) {
    const char *text = json_string_value(value);
    return text ? text : "";
}

static inline const char *member_text(const json_t *object, const char *key) {
    return string_or_empty(json_object_get(object, key));
}

static inline double member_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* A member of a member. */
static inline json_t *member_in(const json_t *object, const char *outer_key, const char *key) {
    return json_object_get(json_object_get(object, outer_key), key);
}
