/* Stream sockets in the file system. Both give a descriptor. */
#pragma once

#include "common/base.h"

int unix_socket_connect(const char *path);

/* Anyone may connect, so the server must check its peers. Replaces a socket that nobody listens on; -EADDRINUSE for
 * one that is alive, and for any other file. */
int unix_socket_listen(const char *path);
