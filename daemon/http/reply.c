#include "http/reply.h"

#include "common/text.h"

struct MHD_Response *response_with(struct MHD_Response *response, const char *header, const char *value) {
    if (response && MHD_add_response_header(response, header, value) != MHD_YES) {
        MHD_destroy_response(response);
        return NULL;
    }
    return response;
}

struct MHD_Response *response_copy(const void *body, size_t size, const char *content_type) {
    return response_with(MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY),
                         MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
}

enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response) {
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result reply_error(struct MHD_Connection *connection, unsigned status, const char *message) {
    CLEANUP(buffer_clear) Buffer body = {0};
    if (json_write(&body, json_pack("{so}", "error", json_text(message)), false) < 0)
        return MHD_NO;
    buffer_add_char(&body, '\n');
    struct MHD_Response *response = response_copy(body.data, body.size, CONTENT_JSON);
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        response = response_with(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    if (status == MHD_HTTP_UNAUTHORIZED)
        response = response_with(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    return reply(connection, status, response);
}

static unsigned status_of(int code) {
    return code == -EINVAL || code == -EMSGSIZE ? MHD_HTTP_BAD_REQUEST
           : code == -ENOENT                    ? MHD_HTTP_NOT_FOUND
           : code == -EBUSY                     ? MHD_HTTP_SERVICE_UNAVAILABLE
                                                : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

enum MHD_Result reply_failure(struct MHD_Connection *connection, int code, const char *message) {
    return reply_error(connection, status_of(code), message);
}

enum MHD_Result reply_pprof_failure(struct MHD_Connection *connection, int code, const char *message) {
    Error line;
    error_format(&line, "%s", message);
    text_make_printable(line.text);
    return reply(connection, status_of(code),
                 response_with(response_copy(line.text, strlen(line.text), CONTENT_TEXT), "X-Go-Pprof", "1"));
}

enum MHD_Result reply_answer(struct MHD_Connection *connection, Answer *answer) {
    static const char *const types[] = {
        [ANSWER_JSON] = CONTENT_JSON, [ANSWER_TEXT] = CONTENT_TEXT, [ANSWER_BYTES] = "application/octet-stream"};
    struct MHD_Response *response =
        MHD_create_response_from_buffer(answer->body.size, answer->body.data, MHD_RESPMEM_MUST_FREE);
    if (response)
        answer->body = (Buffer){0};
    CLEANUP(freep) char *about = json_dumps(answer->about, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    if (about)
        response = response_with(response, "X-Perfstatd-About", about);
    response = response_with(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    response = response_with(response, "X-Content-Type-Options", "nosniff");
    return reply(connection, MHD_HTTP_OK, response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, types[answer->kind]));
}

bool request_accepts(struct MHD_Connection *connection, const char *header, const char *token) {
    const char *list = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, header);
    for (; list && *list; list += strcspn(list, ",")) {
        list += strspn(list, ", \t");
        size_t length = strcspn(list, ",; \t");
        if (length != strlen(token) || strncasecmp(list, token, length) != 0)
            continue;
        const char *weight = list + length + strspn(list + length, "; \t");
        return strncasecmp(weight, "q=", 2) != 0 || strtod(weight + 2, NULL) > 0;
    }
    return false;
}
