/* The control socket's connections. A reply is made only when the one before it has been taken, so a caller that stops
 * reading costs one reply. */
#pragma once

#include <systemd/sd-event.h>

#include "control/methods.h"

typedef struct Varlink Varlink;

/* Borrows the listening descriptor. */
int varlink_new(sd_event *loop, int listen_fd, const Controls *controls, Varlink **ret);
Varlink *varlink_free(Varlink *server);

void varlink_wake(Varlink *server);
