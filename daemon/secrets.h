/* Bearer tokens and TLS keys. */
#pragma once

#include "http/server.h"
#include "settings/paths.h"

typedef struct Secrets {
    bool own_token; /* the first one is the daemon's */
    StringList tokens;
    Tls tls;
} Secrets;

int secrets_read(Secrets *secrets, const DaemonValues *values, const Paths *paths, Error *error);
void secrets_clear(Secrets *secrets);

bool tls_equal(const Tls *a, const Tls *b);
