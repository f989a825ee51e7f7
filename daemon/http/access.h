/* Who may see what. */
#pragma once

#include "http/reply.h"
#include "store/roster.h"

/* A browser sends the name that it was given, so a page from elsewhere that rebinds its name to loopback fails this. */
bool access_host_is_local(struct MHD_Connection *connection, const Host *host);

bool access_is_granted(struct MHD_Connection *connection, const char *path, const Roster *roster);
