/* The D-Bus object: its members, made from the table of methods, and their calls. */
#pragma once

#include <systemd/sd-bus.h>

#include "control/methods.h"

#define BUS_NAME "io.perfstatd.Daemon1"

typedef struct BusObject BusObject;

BusObject *bus_object_new(const Controls *controls);
BusObject *bus_object_free(BusObject *object);

int bus_object_attach(BusObject *object, sd_bus *connection);

/* Callers on a bus that has gone hold nothing any longer. */
void bus_object_detach(BusObject *object);

void bus_object_announce(BusObject *object, sd_bus *connection);
