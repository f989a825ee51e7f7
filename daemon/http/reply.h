/* Whole replies. */
#pragma once

#include <microhttpd.h>

#include "export/analysis.h"

#define CONTENT_JSON "application/json"
#define CONTENT_TEXT "text/plain; charset=utf-8"

/* Gives NULL, and frees the response, if it is NULL or the header cannot be added. */
struct MHD_Response *response_with(struct MHD_Response *response, const char *header, const char *value);
struct MHD_Response *response_copy(const void *body, size_t size, const char *content_type);

/* Takes the response. Without one, the connection is closed. */
enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response);
enum MHD_Result reply_error(struct MHD_Connection *connection, unsigned status, const char *message);

/* Picks the status for a negative errno. */
enum MHD_Result reply_failure(struct MHD_Connection *connection, int code, const char *message);

/* The same in the one form whose text go tool pprof shows. */
enum MHD_Result reply_pprof_failure(struct MHD_Connection *connection, int code, const char *message);

/* Takes the answer's body. */
enum MHD_Result reply_answer(struct MHD_Connection *connection, Answer *answer);

/* Whether a header such as Accept lists `token`, and not with q=0. */
bool request_accepts(struct MHD_Connection *connection, const char *header, const char *token);
