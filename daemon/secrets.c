#include "secrets.h"

#include <ctype.h>

#include "common/log.h"
#include "common/text.h"
#include "kernel/kernel.h"

#define TOKEN_LENGTH_MIN 16

static int read_key_file(const char *path, Buffer *text, Error *error) {
    int r = path ? kernel_read_key_file(path, text) : 0;
    if (r < 0)
        return FAIL(error, -EINVAL, "cannot read %s: %s", path, strerror(-r));
    if (path && (text->size == 0 || memchr(text->data, '\0', text->size)))
        return FAIL(error, -EINVAL, "%s is empty, or is not plain text", path);
    return buffer_text(text) ? 0 : -ENOMEM;
}

static int add_tokens(StringList *tokens, const char *path, char *text, Error *error) {
    unsigned number = 0;
    text += text_after(text, "\ufeff") ? strlen("\ufeff") : 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *token = text_trim(strsep(&line, "#"));
        bool valid = strlen(token) >= TOKEN_LENGTH_MIN;
        number++;
        for (const char *letter = token; *letter; letter++)
            valid = valid && isgraph((unsigned char)*letter);
        if (token[0] && !valid)
            return FAIL(error, -EINVAL, "%s:%u: a token has %d or more ASCII characters, and no space", path, number,
                        TOKEN_LENGTH_MIN);
        if (valid && string_list_add(tokens, token) < 0)
            return -ENOMEM;
    }
    return 0;
}

int secrets_read(Secrets *secrets, const DaemonValues *values, const Paths *paths, Error *error) {
    CLEANUP(buffer_clear) Buffer own = {0}, shared = {0};
    int r = kernel_read_own(OWN_TOKEN, &own);
    if (r < 0) {
        log_info("The daemon has no token of its own: %s: %s", paths->own[OWN_TOKEN], strerror(-r));
        own.size = 0;
    }
    r = buffer_text(&own) ? add_tokens(&secrets->tokens, paths->own[OWN_TOKEN], own.data, error) : -ENOMEM;
    secrets->own_token = secrets->tokens.count > 0;
    if (r == 0)
        r = read_key_file(values->token_file, &shared, error);
    if (r == 0)
        r = add_tokens(&secrets->tokens, values->token_file, shared.data, error);
    if (r == 0)
        r = read_key_file(values->tls_certificate, &secrets->tls.certificate, error);
    return r < 0 ? r : read_key_file(values->tls_key, &secrets->tls.key, error);
}

void secrets_clear(Secrets *secrets) {
    string_list_clear(&secrets->tokens);
    buffer_clear(&secrets->tls.certificate);
    buffer_clear(&secrets->tls.key);
}

static bool same_text(const Buffer *a, const Buffer *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

bool tls_equal(const Tls *a, const Tls *b) {
    return same_text(&a->certificate, &b->certificate) && same_text(&a->key, &b->key);
}
