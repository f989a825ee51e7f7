#include "cli/client.h"

#include <poll.h>
#include <sys/socket.h>

#include "cli/format.h"
#include "cli/member.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/unix_socket.h"

#define INTERFACE "io.perfstatd.Control."
#define SERVICE_INTERFACE "org.varlink.service."
#define WHO_MAY "root and the group perfstatd-admin may do everything, and the group perfstatd-read may look"

#define READ_BYTES ((size_t)64 * 1024)
#define REPLY_LIMIT_BYTES ((size_t)64 * 1024 * 1024)
#define RELEASE_TIMEOUT_NS (2 * NS_PER_SECOND)

Client client_make(const Options *options) {
    return (Client){
        .path = option_given(options, OPTION_SOCKET) ? options->values[OPTION_SOCKET] : CLIENT_DEFAULT_SOCKET,
        .fd = -1,
        .interrupt_fd = -1,
        .timeout_ns = options->timeout_ns,
    };
}

void client_close(Client *client) {
    closep(&client->fd);
    client->fd = -1;
    buffer_clear(&client->input);
}

static int connect_once(Client *client) {
    int fd = client->fd >= 0 ? client->fd : unix_socket_connect(client->path);
    if (fd >= 0) {
        client->fd = fd;
        return EXIT_OK;
    }
    if (fd == -EACCES || fd == -EPERM)
        return COMPLAIN(EXIT_DENIED, "permission denied on %s: " WHO_MAY, client->path);
    if (fd != -ENOENT && fd != -ECONNREFUSED)
        return COMPLAIN(EXIT_UNREACHABLE, "cannot connect to %s: %s", client->path, strerror(-fd));
    complain("perfstatd is not running: nothing listens on %s", client->path);
    if (streq(client->path, CLIENT_DEFAULT_SOCKET))
        complain("start it with \"systemctl start perfstatd\", or name its socket with --socket");
    return EXIT_UNREACHABLE;
}

static int wait_for(const Client *client, short events) {
    struct pollfd polled[] = {{.fd = client->fd, .events = events}, {.fd = client->interrupt_fd, .events = POLLIN}};
    struct timespec timeout = timespec_from_ns(client->timeout_ns);
    int ready = ppoll(polled, ELEMENTS(polled), client->timeout_ns == INT64_MAX ? NULL : &timeout, NULL);
    if (ready < 0 && errno != EINTR)
        return COMPLAIN(EXIT_FAILED, "cannot wait for the daemon: %s", strerror(errno));
    if (ready == 0)
        return COMPLAIN(EXIT_UNREACHABLE, "the daemon on %s did not answer within %s", client->path,
                        format_duration((double)client->timeout_ns / NS_PER_SECOND).text);
    return polled[1].revents ? CLIENT_INTERRUPTED : EXIT_OK;
}

static int send_call(Client *client, const char *method, json_t *parameters, bool more) {
    CLEANUP(buffer_clear) Buffer message = {0};
    json_t *call = json_pack("{ss+ so}", "method", INTERFACE, method, "parameters", parameters);
    if (more)
        json_put(&call, "more", json_true());
    int written = json_write(&message, call, false);
    buffer_add_char(&message, '\0');
    if (written < 0 || message.failed)
        return OUT_OF_MEMORY();

    int r = connect_once(client);
    for (size_t done = 0; r == EXIT_OK && done < message.size;) {
        ssize_t sent = send(client->fd, message.data + done, message.size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno == EAGAIN || errno == EINTR)
            r = wait_for(client, POLLOUT);
        else
            break; /* the daemon may have said why before it hung up */
    }
    return r;
}

static int refuse_garbage(const Client *client) {
    return COMPLAIN(EXIT_FAILED, "what answers on %s does not speak varlink", client->path);
}

/* Reads until the input starts with a whole message, which ends in a NUL. */
static int read_message(Client *client) {
    Buffer *input = &client->input;
    size_t searched = 0;
    while (searched == input->size || !memchr(input->data + searched, '\0', input->size - searched)) {
        searched = input->size;
        if (input->size > REPLY_LIMIT_BYTES)
            return refuse_garbage(client);
        int r = wait_for(client, POLLIN);
        if (r != EXIT_OK)
            return r;
        char *end = buffer_reserve(input, READ_BYTES);
        if (!end)
            return OUT_OF_MEMORY();
        ssize_t received = recv(client->fd, end, READ_BYTES, MSG_DONTWAIT);
        if (received > 0)
            input->size += (size_t)received;
        else if (received == 0 || (errno != EAGAIN && errno != EINTR))
            return COMPLAIN(EXIT_UNREACHABLE, "the daemon on %s closed the connection", client->path);
    }
    return EXIT_OK;
}

static int explain_error(const Client *client, const char *name, const json_t *parameters) {
    if (streq(name, SERVICE_INTERFACE "PermissionDenied"))
        return COMPLAIN(EXIT_DENIED, "permission denied: " WHO_MAY);
    if (streq(name, SERVICE_INTERFACE "InterfaceNotFound"))
        return COMPLAIN(EXIT_FAILED, "this is not the socket of perfstatd");
    if (streq(name, SERVICE_INTERFACE "MethodNotFound"))
        return COMPLAIN(EXIT_FAILED, "the daemon has no method %s; it may be older than perfstatctl",
                        member_text(parameters, "method"));
    if (streq(name, SERVICE_INTERFACE "InvalidParameter"))
        return COMPLAIN(EXIT_FAILED, "the daemon refused the parameter \"%s\"", member_text(parameters, "parameter"));

    if (client->refusal && streq(name, INTERFACE "CannotCount"))
        return FAIL(client->refusal, EXIT_FAILED, "%s", member_text(parameters, "message"));

    /* A configuration with several faults has a line for each. */
    const char *line = member_text(parameters, "message");
    if (!line[0])
        complain("the daemon refused with %s", name);
    while (line[0]) {
        size_t length = strcspn(line, "\n");
        complain("%.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
    if (streq(name, INTERFACE "WouldLowerCoverage"))
        complain("--force counts it anyway");
    if (streq(name, INTERFACE "AlreadyExists"))
        complain("\"perfstatctl set\" changes a section that exists");
    return EXIT_FAILED;
}

int client_receive(Client *client, json_t **ret, bool *ret_continues) {
    int r = read_message(client);
    if (r != EXIT_OK)
        return r;
    size_t size = strlen(client->input.data);
    json_auto_t *reply = json_loadb(client->input.data, size, 0, NULL);
    buffer_consume(&client->input, size + 1);
    if (!json_is_object(reply))
        return refuse_garbage(client);

    json_t *parameters = json_object_get(reply, "parameters");
    if (json_is_string(json_object_get(reply, "error")))
        return explain_error(client, member_text(reply, "error"), parameters);
    if (ret)
        *ret = json_is_object(parameters) ? json_incref(parameters) : json_object();
    if (ret_continues)
        *ret_continues = json_is_true(json_object_get(reply, "continues"));
    return EXIT_OK;
}

int client_call(Client *client, const char *method, json_t *parameters, json_t **ret) {
    int r = send_call(client, method, parameters, false);
    return r == EXIT_OK ? client_receive(client, ret, NULL) : r;
}

int client_call_more(Client *client, const char *method, json_t *parameters) {
    return send_call(client, method, parameters, true);
}

void client_release(Client *client) {
    struct timespec timeout = timespec_from_ns(MIN(client->timeout_ns, RELEASE_TIMEOUT_NS));
    if (client->fd >= 0 && shutdown(client->fd, SHUT_WR) == 0)
        ppoll(&(struct pollfd){.fd = client->fd, .events = POLLRDHUP}, 1, &timeout, NULL);
    client_close(client);
}
