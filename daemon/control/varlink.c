#include "control/varlink.h"

#include <fcntl.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "control/varlink_call.h"

#define MESSAGE_LIMIT ((size_t)1 << 20)
#define READ_BYTES ((size_t)4096)
#define PERMITTED_LIMIT 128
#define STRANGER_LIMIT 8
#define UNREAD_PATIENCE_US UINT64_C(10000000)
#define ACCEPT_RETRY_US UINT64_C(100000)

typedef struct Connection {
    Varlink *server;
    int fd;
    sd_event_source *io, *unread_timer;
    Buffer in, out;
    size_t scanned, sent; /* of `in` and of `out` */
    bool input_ended, closing;
    Call call;
    TAILQ_ENTRY(Connection) link;
} Connection;

struct Varlink {
    sd_event *loop;
    sd_event_source *listener, *retry_timer;
    const Controls *controls;
    TAILQ_HEAD(, Connection) connections; /* the idlest first */
};

static void connection_free(Connection *connection) {
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    sd_event_source_disable_unref(connection->io);
    sd_event_source_disable_unref(connection->unread_timer);
    close(connection->fd);
    call_clear(&connection->call);
    buffer_clear(&connection->in);
    buffer_clear(&connection->out);
    free(connection);
}

static void hang_up(Connection *connection) {
    const Controls *controls = connection->server->controls;
    if (connection->call.holds)
        controls->release(controls->userdata, connection);
    connection_free(connection);
}

static int on_unread(sd_event_source *timer, uint64_t now_us, void *userdata) {
    (void)timer, (void)now_us;
    hang_up(userdata);
    return 0;
}

static int flush(Connection *connection) {
    Buffer *out = &connection->out;
    if (out->failed || out->size == 0)
        return buffer_status(out);
    ssize_t sent = send(connection->fd, out->data + connection->sent, out->size - connection->sent, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        return negative_errno();
    connection->sent += (size_t)MAX(sent, 0);
    if (connection->sent == out->size) {
        connection->sent = 0;
        buffer_clear(out);
    }
    return 0;
}

/* A socket stops being writable long before it is full, so the time runs from the wait, not from a short write. */
static int wait_for(Connection *connection, uint32_t events) {
    int r = sd_event_source_set_io_events(connection->io, events);
    if (r < 0 || events != EPOLLOUT || connection->unread_timer)
        return r;
    return sd_event_add_time_relative(connection->server->loop, &connection->unread_timer, CLOCK_MONOTONIC,
                                      UNREAD_PATIENCE_US, 0, on_unread, connection);
}

static int fill(Connection *connection) {
    Buffer *in = &connection->in;
    char *end = buffer_reserve(in, READ_BYTES);
    if (!end)
        return -ENOMEM;
    ssize_t got = recv(connection->fd, end, MIN(in->capacity - in->size - 1, MESSAGE_LIMIT + 1 - in->size), 0);
    if (got < 0)
        return errno == EAGAIN ? 0 : negative_errno();
    in->size += (size_t)got;
    connection->input_ended = got == 0;
    return 0;
}

/* False if no whole message has come yet. */
static bool take_message(Connection *connection) {
    Buffer *in = &connection->in;
    if (in->size == 0)
        return false;
    const char *end = memchr(in->data + connection->scanned, '\0', in->size - connection->scanned);
    connection->scanned = end ? 0 : in->size;

    /* What is no JSON object, such as HTTP, might never send a NUL. */
    if (!strchr("{ \t\r\n", in->data[0]))
        varlink_fail(-EBADMSG, "this socket speaks varlink: JSON objects, each ended by a NUL byte", &connection->out);
    else if (!end && in->size > MESSAGE_LIMIT)
        varlink_fail(-EMSGSIZE, "a message may have 1 MiB", &connection->out);
    else if (!end)
        return false;
    else if (varlink_answer(&connection->call, in->data, (size_t)(end - in->data), &connection->out)) {
        buffer_consume(in, (size_t)(end - in->data) + 1);
        TAILQ_REMOVE(&connection->server->connections, connection, link);
        TAILQ_INSERT_TAIL(&connection->server->connections, connection, link);
        return true;
    }
    connection->closing = true;
    return true;
}

/* Makes at most one reply, so that every connection gets its turn. Gives the events to wait for. */
static int advance(Connection *connection, uint32_t events) {
    Call *call = &connection->call;
    int r = flush(connection);
    if (r < 0 || connection->out.size > 0)
        return r < 0 ? r : EPOLLOUT;
    if (connection->closing)
        return -EBADMSG;

    bool progressed;
    if (call->method) {
        if (events & (EPOLLHUP | EPOLLERR))
            return -ECONNRESET;
        varlink_continue(call, &connection->out);
        progressed = connection->out.size > 0;
    } else {
        progressed = take_message(connection);
        if (!progressed && (r = fill(connection)) == 0)
            progressed = take_message(connection);
    }
    if (r == 0)
        r = flush(connection);
    if (r < 0 || (!progressed && !call->method && connection->input_ended))
        return r < 0 ? r : -ECONNRESET;

    /* A socket with room is always writable, which brings the next turn. */
    bool has_work = connection->out.size > 0 || connection->closing || call->method || connection->in.size > 0;
    return progressed && has_work ? EPOLLOUT : call->method ? 0 : EPOLLIN;
}

static int on_connection(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    Connection *connection = userdata;
    (void)source, (void)fd;
    connection->unread_timer = sd_event_source_disable_unref(connection->unread_timer);
    int wanted = advance(connection, events);
    if (wanted < 0 || wait_for(connection, (uint32_t)wanted) < 0)
        hang_up(connection);
    return 0;
}

/* Gives false if there is no room and none can be made. */
static bool make_room(Varlink *server, bool permitted) {
    Connection *idlest = NULL;
    size_t count = 0;
    for (Connection *other = TAILQ_FIRST(&server->connections); other; other = TAILQ_NEXT(other, link))
        if ((other->call.caller.access > ACCESS_NONE) == permitted) {
            count++;
            if (!idlest && !other->call.holds && !other->call.method)
                idlest = other;
        }
    if (count < (permitted ? PERMITTED_LIMIT : STRANGER_LIMIT))
        return true;
    if (idlest)
        connection_free(idlest);
    return idlest;
}

static int on_retry(sd_event_source *timer, uint64_t now_us, void *userdata) {
    Varlink *server = userdata;
    (void)now_us;
    server->retry_timer = sd_event_source_disable_unref(timer);
    return sd_event_source_set_enabled(server->listener, SD_EVENT_ON);
}

static int on_listener(sd_event_source *source, int listen_fd, uint32_t events, void *userdata) {
    Varlink *server = userdata;
    Caller caller;
    (void)events;

    CLEANUP(closep) int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    /* Without a free descriptor the listener would stay readable, and spin. */
    if (fd < 0 && errno != EAGAIN &&
        sd_event_add_time_relative(server->loop, &server->retry_timer, CLOCK_MONOTONIC, ACCEPT_RETRY_US, 1, on_retry,
                                   server) >= 0)
        return sd_event_source_set_enabled(source, SD_EVENT_OFF);
    if (fd < 0 || caller_of_socket(fd, server->controls->owner, &caller) < 0 ||
        !make_room(server, caller.access > ACCESS_NONE))
        return 0;

    Connection *connection = calloc(1, sizeof(*connection));
    if (!connection)
        return 0;
    connection->server = server;
    connection->fd = take_fd(&fd);
    connection->call = (Call){.controls = server->controls, .caller = caller, .holder = connection};
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    if (sd_event_add_io(server->loop, &connection->io, connection->fd, EPOLLIN, on_connection, connection) < 0)
        connection_free(connection);
    return 0;
}

int varlink_new(sd_event *loop, int listen_fd, const Controls *controls, Varlink **ret) {
    CLEANUP(freep) Varlink *server = calloc(1, sizeof(*server));
    if (!server)
        return -ENOMEM;
    server->loop = loop;
    server->controls = controls;
    TAILQ_INIT(&server->connections);
    int r = fcntl(listen_fd, F_SETFL, O_NONBLOCK) < 0
                ? negative_errno()
                : sd_event_add_io(loop, &server->listener, listen_fd, EPOLLIN, on_listener, server);
    if (r < 0)
        return r;
    *ret = TAKE(server);
    return 0;
}

Varlink *varlink_free(Varlink *server) {
    if (server) {
        for (Connection *connection = TAILQ_FIRST(&server->connections), *next; connection; connection = next) {
            next = TAILQ_NEXT(connection, link);
            connection_free(connection);
        }
        sd_event_source_disable_unref(server->listener);
        sd_event_source_disable_unref(server->retry_timer);
        free(server);
    }
    return NULL;
}

void varlink_wake(Varlink *server) {
    for (Connection *connection = TAILQ_FIRST(&server->connections); connection;
         connection = TAILQ_NEXT(connection, link))
        if (connection->call.method)
            (void)wait_for(connection, EPOLLOUT);
}
