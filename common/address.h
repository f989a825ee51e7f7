/* TCP addresses to listen on. */
#pragma once

#include <netinet/in.h>

#include "common/error.h"

#define ADDRESS_TEXT_MAX 96

typedef struct Address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size;
    bool all; /* written ":PORT" */
} Address;

/* "127.0.0.1:80", "[::1]:80", "localhost:80" or ":80". Asks no name server. */
int address_parse(const char *text, Address *ret, Error *error);
void address_format(const Address *address, char text[static ADDRESS_TEXT_MAX]);

bool address_is_loopback(const Address *address);

/* Gives a listening descriptor. With `shared` it may overlap sockets that address_share() has marked. */
int address_listen(const Address *address, bool shared);
void address_share(int fd, bool shared);
int address_of_socket(int fd, Address *ret);
