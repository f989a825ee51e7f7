#include "http/server.h"

#include <fcntl.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "common/address.h"
#include "common/clock.h"
#include "common/text.h"
#include "http/access.h"
#include "http/page.h"
#include "http/scrapes.h"
#include "http/transfers.h"

#define CONNECTION_LIMIT 256
/* For a request, a copy of its cookies, and the reply's header. */
#define CONNECTION_BYTES ((size_t)40 * 1024)
#define IDLE_SECONDS 300U
#define PPROF_PATH "/debug/pprof/profile"
#define PPROF_DEFAULT_NS (30 * NS_PER_SECOND)

typedef struct Client {
    struct MHD_Connection *connection;
    bool listed;
    TAILQ_ENTRY(Client) link;
} Client;

struct HttpServer {
    struct MHD_Daemon *daemon;
    const Backend *backend;
    bool on_loopback;
    Scrapes scrapes;
    Transfers transfers;
    TAILQ_HEAD(, Client) clients; /* the one whose last request is oldest comes first */
    size_t client_count, client_limit;
};

typedef struct Arguments {
    Query *query;
    unsigned allowed;
    int result;
    Error *error;
} Arguments;

static void unlist(HttpServer *server, Client *client) {
    if (client->listed) {
        TAILQ_REMOVE(&server->clients, client, link);
        server->client_count--;
    }
    client->listed = false;
}

static void list_last(HttpServer *server, Client *client) {
    unlist(server, client);
    TAILQ_INSERT_TAIL(&server->clients, client, link);
    server->client_count++;
    client->listed = true;
}

/* Idle and dribbling connections must not keep a scrape out. */
static void close_idlest(HttpServer *server) {
    for (Client *client = TAILQ_FIRST(&server->clients); client; client = TAILQ_NEXT(client, link))
        if (!transfers_is_stream(&server->transfers, client->connection)) {
            shutdown(MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                     SHUT_RDWR);
            unlist(server, client);
            return;
        }
}

static void on_connection(void *userdata, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    HttpServer *server = userdata;
    Client *client = *context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        if (server->client_count >= server->client_limit)
            close_idlest(server);
        *context = client = calloc(1, sizeof(*client));
        if (client) {
            client->connection = connection;
            list_last(server, client);
        }
    } else if (client) {
        unlist(server, client);
        free(client);
    }
}

static enum MHD_Result take_argument(void *userdata, enum MHD_ValueKind kind, const char *key, size_t key_size,
                                     const char *value, size_t value_size) {
    Arguments *arguments = userdata;
    (void)kind;
    if (strlen(key) != key_size || (value && strlen(value) != value_size))
        arguments->result = FAIL(arguments->error, -EINVAL, "a parameter has a NUL byte");
    else if (key_size > 0)
        arguments->result = query_set(arguments->query, arguments->allowed, key, value, arguments->error);
    return arguments->result < 0 ? MHD_NO : MHD_YES;
}

static int read_query(struct MHD_Connection *connection, unsigned allowed, Query *query, Error *error) {
    Arguments arguments = {.query = query, .allowed = allowed, .error = error};
    error->text[0] = '\0';
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_argument, &arguments);
    return arguments.result;
}

static enum MHD_Result serve_metrics(HttpServer *server, const Roster *roster, struct MHD_Connection *connection) {
    Query query = QUERY_DEFAULT;
    Error error;
    int r = read_query(connection, PARAMETER_BY, &query, &error);
    return r < 0 ? reply_failure(connection, r, error_text(&error, r))
                 : scrapes_serve(&server->scrapes, server->backend, roster, &query, connection);
}

static enum MHD_Result serve_report(HttpServer *server, struct MHD_Connection *connection, ReportRun *run,
                                    bool for_pprof, const char *method, void **context) {
    Error error;
    int r = read_query(connection, report_parameters(run), &run->query, &error);
    /* Scrapers add up what they pull, so it must never be all of the past. */
    if (for_pprof && !(run->query.given & (PARAMETER_SECONDS | PARAMETER_RANGE)))
        run->query.duration_ns = PPROF_DEFAULT_NS;
    if (r == 0)
        r = report_begin(run, &error);
    if (r < 0)
        return for_pprof ? reply_pprof_failure(connection, r, error_text(&error, r))
                         : reply_failure(connection, r, error_text(&error, r));
    return run->analysis ? transfers_await(&server->transfers, run, connection, for_pprof, context)
                         : transfers_serve(&server->transfers, run, connection, streq(method, MHD_HTTP_METHOD_HEAD));
}

static void on_completed(void *userdata, struct MHD_Connection *connection, void **context,
                         enum MHD_RequestTerminationCode code) {
    (void)connection, (void)code;
    if (*context && *context != userdata)
        transfers_abandon(TAKE(*context));
}

static enum MHD_Result serve_health(const HttpServer *server, struct MHD_Connection *connection) {
    if (store_is_stalled(server->backend->store))
        return reply_failure(connection, -EBUSY, "intervals have stopped");
    return reply(connection, MHD_HTTP_OK, response_copy("ok\n", 3, CONTENT_TEXT));
}

static enum MHD_Result serve_unknown(struct MHD_Connection *connection) {
    Error error = {"no such path; the paths are / /metrics /healthz " PPROF_PATH};
    for (size_t i = 0; report_name_at(i); i++)
        error_format(&error, "%s /v1/%s", error.text, report_name_at(i));
    return reply_failure(connection, -ENOENT, error.text);
}

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **context) {
    HttpServer *server = userdata;
    (void)version, (void)upload;
    if (!streq(method, MHD_HTTP_METHOD_GET) && !streq(method, MHD_HTTP_METHOD_HEAD))
        return reply_error(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "HTTP is read-only: use GET");

    if (*context && *context != server)
        return transfers_answer(*context);
    /* A reply to the first call, or before a body is skipped, would close the connection. */
    if (!*context || *upload_size > 0) {
        *context = server;
        *upload_size = 0;
        return MHD_YES;
    }
    Client *client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (client)
        list_last(server, client);

    CLEANUP(roster_unrefp) Roster *roster = store_roster(server->backend->store);
    if (server->on_loopback && !access_host_is_local(connection, server->backend->host))
        return reply_error(connection, MHD_HTTP_FORBIDDEN, "on a loopback address, Host must name this machine");
    const PageFile *file = page_find(path);
    if (file)
        return page_serve(file, connection);
    if (!access_is_granted(connection, path, roster))
        return reply_error(connection, MHD_HTTP_UNAUTHORIZED, "this path needs the header Authorization: Bearer TOKEN");

    if (streq(path, "/metrics"))
        return serve_metrics(server, roster, connection);
    if (streq(path, "/healthz"))
        return serve_health(server, connection);

    CLEANUP(report_clear) ReportRun run = {0};
    bool for_pprof = streq(path, PPROF_PATH);
    const char *name = for_pprof ? "profile" : text_after(path, "/v1/");
    if (!name || report_init(&run, name, server->backend) < 0)
        return serve_unknown(connection);
    run.query.as_pprof = for_pprof;
    return serve_report(server, connection, &run, for_pprof, method, context);
}

int http_server_new(int listen_fd, const Backend *backend, const Tls *tls, size_t descriptors, HttpServer **ret) {
    Address address;
    CLEANUP(closep) int fd = fcntl(listen_fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || address_of_socket(fd, &address) < 0)
        return negative_errno();
    HttpServer *server = calloc(1, sizeof(*server));
    if (!server)
        return -ENOMEM;
    server->backend = backend;
    server->on_loopback = address_is_loopback(&address);
    /* The rest is room for new connections while those that make way for them close. */
    server->client_limit = MIN(MAX(descriptors * 7 / 8, 2), CONNECTION_LIMIT);
    server->transfers = TRANSFERS_INIT;
    TAILQ_INIT(&server->clients);

    bool secure = tls->key.size > 0;
    struct MHD_OptionItem keys[] = {
        {secure ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, tls->key.data},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    errno = 0;
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (secure ? MHD_USE_TLS : 0), 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)(server->client_limit * 8 / 7 + 1), MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_BYTES, MHD_OPTION_ARRAY,
        keys, MHD_OPTION_END);
    take_fd(&fd); /* libmicrohttpd closes it, also when it fails */
    if (!server->daemon) {
        int r = secure && errno != EMFILE && errno != ENOMEM ? -EKEYREJECTED : negative_errno();
        http_server_free(server);
        return r;
    }
    *ret = server;
    return 0;
}

HttpServer *http_server_free(HttpServer *server) {
    if (server) {
        transfers_close(&server->transfers);
        if (server->daemon)
            MHD_stop_daemon(server->daemon);
        scrapes_clear(&server->scrapes);
        free(server);
    }
    return NULL;
}

void http_server_wake(HttpServer *server) {
    transfers_wake(&server->transfers);
}
