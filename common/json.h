/* Building JSON on jansson without a check after every call. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

/* A string from text that may not be valid UTF-8. */
json_t *json_text(const char *text);

/* An integer, or a real past the range of one. */
json_t *json_count(uint128 count);

/* Both take `value`. If either side is missing or memory runs out they drop the container and set it to NULL, so a
 * document is whole or absent. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* Appends the text of `value`, and takes it. A failure marks `out` too. */
int json_write(Buffer *out, json_t *value, bool pretty);
