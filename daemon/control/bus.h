/* The table of methods on the system bus. The bus may be missing, and may come and go. */
#pragma once

#include <systemd/sd-event.h>

#include "control/methods.h"

typedef struct Bus Bus;

int bus_new(sd_event *loop, const Controls *controls, Bus **ret);
Bus *bus_free(Bus *bus);

void bus_announce_change(Bus *bus);
