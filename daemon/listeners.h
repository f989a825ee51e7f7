/* The HTTP listeners, which change with the configuration in the same two steps as the groups. */
#pragma once

#include "common/address.h"
#include "http/server.h"

typedef struct Listener {
    char name[ADDRESS_TEXT_MAX]; /* the address as asked for, which for port 0 is not the one bound */
    int fd;
    bool inherited;
    HttpServer *server;
} Listener;

typedef VECTOR(Listener) ListenerList;

typedef struct Listeners {
    ListenerList current;
    ListenerList next; /* during a change; what stays is in both */
} Listeners;

/* Takes a socket that the service manager passed. It stays, and stands in for the default address. */
int listeners_inherit(Listeners *listeners, int fd);

/* Binds what is new. Follow it with listeners_commit() or listeners_abandon(), also when it fails. */
int listeners_prepare(Listeners *listeners, const StringList *addresses, Error *error);

/* Starts a server on each prepared listener that has none; with `renew`, on all. */
int listeners_serve(Listeners *listeners, const Backend *backend, const Tls *tls, bool renew, Error *error);

/* The page's address on each. `token` may be NULL. */
int listeners_link(const Listeners *listeners, bool secure, const char *host_name, const char *token, StringList *urls);

void listeners_commit(Listeners *listeners, bool secure);
void listeners_abandon(Listeners *listeners);
void listeners_clear(Listeners *listeners);
