/* A varlink connection to the daemon. Its functions give an exit code. */
#pragma once

#include "cli/options.h"
#include "common/error.h"
#include "common/json.h"

#define CLIENT_DEFAULT_SOCKET "/run/perfstatd/control"

/* Given in place of an exit code, and without a message, when `interrupt_fd` is readable. */
#define CLIENT_INTERRUPTED (-1)

typedef struct Client {
    const char *path;
    int fd; /* -1 until the first call connects */
    int interrupt_fd;
    int64_t timeout_ns; /* of silence; INT64_MAX for none */
    Buffer input;
    Error *refusal; /* if set, it gets the reason why a section cannot run, which is then not printed */
} Client;

Client client_make(const Options *options);
void client_close(Client *client);

/* Both take `parameters`, and treat NULL as a lack of memory. `ret` may be NULL. */
int client_call(Client *client, const char *method, json_t *parameters, json_t **ret);
int client_call_more(Client *client, const char *method, json_t *parameters);

/* The next reply to client_call_more(). */
int client_receive(Client *client, json_t **ret, bool *ret_continues);

/* Hangs up and waits for the daemon to do so too, so that the next command finds undone what this connection held. */
void client_release(Client *client);
