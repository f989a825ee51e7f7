/* One HTTP listener, with a thread of its own. */
#pragma once

#include "export/backend.h"

typedef struct HttpServer HttpServer;

/* PEM text, or both empty for plain HTTP. */
typedef struct Tls {
    Buffer certificate, key;
} Tls;

/* Listens on a copy of the descriptor, and takes up to `descriptors` for connections. -EKEYREJECTED if the certificate
 * or the key will not do. */
int http_server_new(int listen_fd, const Backend *backend, const Tls *tls, size_t descriptors, HttpServer **ret);
HttpServer *http_server_free(HttpServer *server);

/* An interval has ended, or a report is ready. */
void http_server_wake(HttpServer *server);
