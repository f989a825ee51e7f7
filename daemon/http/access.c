#include "http/access.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>

#include "common/address.h"
#include "common/text.h"

bool access_host_is_local(struct MHD_Connection *connection, const Host *host) {
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    if (!header)
        return true;

    char name[sizeof(host->name)] = "";
    bool bracketed = header[0] == '[';
    size_t length = 0;
    for (header += bracketed; header[length] && header[length] != (bracketed ? ']' : ':');)
        length++;
    if (length >= sizeof(name))
        return false;
    memcpy(name, header, length - (length > 0 && header[length - 1] == '.'));

    Address address = {.any.sa_family = bracketed ? AF_INET6 : AF_INET};
    if (inet_pton(address.any.sa_family, name,
                  bracketed ? (void *)&address.v6.sin6_addr : (void *)&address.v4.sin_addr) == 1)
        return address_is_loopback(&address);
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, host->name) == 0;
}

/* These name functions, files or processes. */
static bool is_private(const char *path) {
    static const char *const reports[] = {"top", "profile", "branches", "blocks", "pgo", "memory", "cachelines"};
    const char *report = text_after(path, "/v1/");
    return report ? text_lookup(reports, ELEMENTS(reports), report) >= 0 : text_after(path, "/debug/") != NULL;
}

bool access_is_granted(struct MHD_Connection *connection, const char *path, const Roster *roster) {
    if (roster->require_token ? streq(path, "/healthz") : !is_private(path))
        return true;
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, "Bearer ", strlen("Bearer ")) != 0)
        return false;
    header += strlen("Bearer");
    header += strspn(header, " ");

    size_t length = strlen(header);
    bool granted = false;
    VECTOR_FOREACH(token, roster->tokens)
        granted |= strlen(*token) == length && gnutls_memcmp(*token, header, length) == 0;
    return granted;
}
