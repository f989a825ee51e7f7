#include "listeners.h"

#include "common/log.h"
#include "common/text.h"
#include "kernel/descriptor.h"
#include "settings/settings.h"

int listeners_inherit(Listeners *listeners, int fd) {
    Listener listener = {.fd = fd, .inherited = true};
    Address address;
    int r = address_of_socket(fd, &address);
    if (r < 0)
        return r;
    address_format(&address, listener.name);
    return VECTOR_PUSH(listeners->current, listener) ? 0 : -ENOMEM;
}

static const Listener *find_by_fd(const ListenerList *list, int fd) {
    VECTOR_FOREACH(listener, *list)
        if (listener->fd == fd)
            return listener;
    return NULL;
}

static bool is_listed(const Listener *listener, const StringList *addresses) {
    VECTOR_FOREACH(text, *addresses) {
        char name[ADDRESS_TEXT_MAX];
        Address address;
        Error ignored;
        if (address_parse(*text, &address, &ignored) == 0 &&
            (address_format(&address, name), streq(name, listener->name)))
            return true;
    }
    return false;
}

/* A wider or narrower address on the same port is bound while the one that it replaces still listens. */
static int listen_beside_leaving(const Listeners *listeners, const Address *address, const StringList *addresses) {
    bool any = false;
    VECTOR_FOREACH(listener, listeners->current) {
        Address bound;
        if (!listener->inherited && !is_listed(listener, addresses) && address_of_socket(listener->fd, &bound) == 0 &&
            bound.v4.sin_port == address->v4.sin_port) {
            address_share(listener->fd, true);
            any = true;
        }
    }
    int fd = address_listen(address, any);
    VECTOR_FOREACH(listener, listeners->current)
        if (any && !listener->inherited)
            address_share(listener->fd, false);
    return fd;
}

static int add_address(Listeners *listeners, const char *text, const StringList *addresses, Error *error) {
    Listener fresh = {0};
    Address address;
    int r = address_parse(text, &address, error);
    if (r < 0)
        return r;
    address_format(&address, fresh.name);

    /* Port 0 may stand several times, for as many ports. */
    VECTOR_FOREACH(listener, listeners->next)
        if (streq(listener->name, fresh.name) && address.v4.sin_port != 0)
            return 0;
    VECTOR_FOREACH(listener, listeners->current)
        if (streq(listener->name, fresh.name) && !find_by_fd(&listeners->next, listener->fd))
            return VECTOR_PUSH(listeners->next, *listener) ? 0 : -ENOMEM;

    if (!VECTOR_RESERVE(listeners->next, listeners->next.count + 1))
        return -ENOMEM;
    fresh.fd = listen_beside_leaving(listeners, &address, addresses);
    if (fresh.fd < 0)
        return FAIL(error, -EIO, "cannot listen on %s: %s", text, strerror(-fresh.fd));
    listeners->next.items[listeners->next.count++] = fresh;
    return 0;
}

int listeners_prepare(Listeners *listeners, const StringList *addresses, Error *error) {
    VECTOR_FOREACH(listener, listeners->current)
        if (listener->inherited && !VECTOR_PUSH(listeners->next, *listener))
            return -ENOMEM;
    int r =
        addresses->count + listeners->next.count == 0 ? add_address(listeners, LISTEN_DEFAULT, addresses, error) : 0;
    VECTOR_FOREACH(address, *addresses)
        if (r == 0)
            r = add_address(listeners, *address, addresses, error);
    return r;
}

int listeners_serve(Listeners *listeners, const Backend *backend, const Tls *tls, bool renew, Error *error) {
    VECTOR_FOREACH(listener, listeners->next) {
        size_t connections = descriptor_spare() / 2 / listeners->next.count;
        int r = listener->server && !renew
                    ? 0
                    : http_server_new(listener->fd, backend, tls, connections, &listener->server);
        if (r == -EKEYREJECTED)
            return FAIL(error, -EINVAL,
                        "TLSCertificate= and TLSKey= are not a certificate and its key, in PEM and without a password");
        if (r < 0)
            return FAIL(error, -EIO, "cannot serve on %s: %s", listener->name, strerror(-r));
    }
    return 0;
}

int listeners_link(const Listeners *listeners, bool secure, const char *host_name, const char *token,
                   StringList *urls) {
    VECTOR_FOREACH(listener, listeners->current) {
        Address address;
        char bound[ADDRESS_TEXT_MAX];
        if (address_of_socket(listener->fd, &address) < 0)
            continue;
        address_format(&address, bound);
        bool is_everywhere = bound[0] == ':' || text_after(bound, "0.0.0.0:") || text_after(bound, "[::]:");
        if (string_list_addf(urls, "http%s://%s%s/%s%s", secure ? "s" : "", is_everywhere ? host_name : "",
                             is_everywhere ? strrchr(bound, ':') : bound, token ? "#token=" : "",
                             token ? token : "") < 0)
            return -ENOMEM;
    }
    return 0;
}

void listeners_abandon(Listeners *listeners) {
    VECTOR_FOREACH(listener, listeners->next) {
        const Listener *staying = find_by_fd(&listeners->current, listener->fd);
        if (!staying || staying->server != listener->server)
            http_server_free(listener->server);
        if (!staying)
            close(listener->fd);
    }
    VECTOR_CLEAR(listeners->next);
}

void listeners_commit(Listeners *listeners, bool secure) {
    VECTOR_FOREACH(listener, listeners->next) {
        const Listener *before = find_by_fd(&listeners->current, listener->fd);
        Address address;
        char bound[ADDRESS_TEXT_MAX];
        if (listener->server && (!before || before->server != listener->server) &&
            address_of_socket(listener->fd, &address) == 0) {
            address_format(&address, bound);
            log_info("Serving http%s://%s/metrics", secure ? "s" : "", bound);
        }
    }
    SWAP(listeners->current, listeners->next);
    listeners_abandon(listeners);
}

void listeners_clear(Listeners *listeners) {
    listeners_abandon(listeners);
    listeners_commit(listeners, false);
}
