#include "common/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include "common/parse.h"
#include "common/text.h"

int address_parse(const char *text, Address *ret, Error *error) {
    char copy[ADDRESS_TEXT_MAX];
    char *colon = TEXT_COPY(copy, text) ? strrchr(copy, ':') : NULL;
    uint64_t port;
    if (!colon || parse_number(colon + 1, &port) < 0 || port > UINT16_MAX)
        return FAIL(error, -EINVAL, "\"%.60s\" is not ADDRESS:PORT, such as 127.0.0.1:10073 or [::1]:10073", text);
    *colon = '\0';

    const char *host = copy;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    if (copy[0] == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        host++;
        hints.ai_family = AF_INET6;
    }
    bool all = !copy[0];
    host = all ? "0.0.0.0" : streq(host, "localhost") ? "127.0.0.1" : host;

    struct addrinfo *found;
    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return FAIL(error, -EINVAL, "\"%.60s\" has no IP address; write one as 127.0.0.1:10073 or [::1]:10073", text);
    *ret = (Address){.size = found->ai_addrlen, .all = all};
    memcpy(&ret->v6, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    ret->v4.sin_port = htons((uint16_t)port); /* at the same place in both families */
    return 0;
}

void address_format(const Address *address, char text[static ADDRESS_TEXT_MAX]) {
    char host[ADDRESS_TEXT_MAX - 16] = "?";
    (void)getnameinfo(&address->any, address->size, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
    text_format(text, ADDRESS_TEXT_MAX, address->any.sa_family == AF_INET6 ? "[%s]:%u" : "%s:%u", host,
                ntohs(address->v4.sin_port));
}

bool address_is_loopback(const Address *address) {
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

void address_share(int fd, bool shared) {
    (void)setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){shared}, sizeof(int));
}

static int listen_on(const Address *address, bool shared) {
    const int yes = 1, v6_only = !address->all;
    CLEANUP(closep) int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && shared)
        address_share(fd, true);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
        (address->any.sa_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &v6_only, sizeof(v6_only)) < 0) ||
        bind(fd, &address->any, address->size) < 0 || listen(fd, SOMAXCONN) < 0)
        return negative_errno();
    address_share(fd, false);
    return take_fd(&fd);
}

int address_listen(const Address *address, bool shared) {
    Address both = {
        .v6 = {.sin6_family = AF_INET6, .sin6_port = address->v4.sin_port}, .size = sizeof(both.v6), .all = true};
    int fd = address->all ? listen_on(&both, shared) : -EAFNOSUPPORT;
    return fd == -EAFNOSUPPORT ? listen_on(address, shared) : fd;
}

int address_of_socket(int fd, Address *ret) {
    *ret = (Address){.size = sizeof(ret->v6)};
    return getsockname(fd, &ret->any, &ret->size) < 0 ? negative_errno() : 0;
}
