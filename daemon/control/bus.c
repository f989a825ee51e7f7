#include "control/bus.h"

#include "common/log.h"
#include "control/bus_object.h"

#define DEFAULT_ADDRESS "unix:path=/run/dbus/system_bus_socket"
#define REJOIN_FIRST_US UINT64_C(250000)
#define REJOIN_LATEST_US UINT64_C(60000000)

struct Bus {
    sd_event *loop;
    BusObject *object;
    sd_bus *connection;
    sd_event_source *rejoin_timer;
    uint64_t rejoin_us;
};

static void join(Bus *bus);

static void leave(Bus *bus) {
    bus_object_detach(bus->object);
    bus->connection = sd_bus_close_unref(bus->connection);
}

static int on_rejoin(sd_event_source *timer, uint64_t now_us, void *userdata) {
    Bus *bus = userdata;
    (void)now_us;
    bus->rejoin_timer = sd_event_source_disable_unref(timer);
    leave(bus);
    join(bus);
    return 0;
}

static void rejoin_later(Bus *bus) {
    if (bus->rejoin_timer)
        return;
    (void)sd_event_add_time_relative(bus->loop, &bus->rejoin_timer, CLOCK_MONOTONIC, bus->rejoin_us, 1, on_rejoin, bus);
    bus->rejoin_us = MIN(bus->rejoin_us * 2, REJOIN_LATEST_US);
}

static int on_disconnected(sd_bus_message *message, void *userdata, sd_bus_error *error) {
    (void)message, (void)error;
    rejoin_later(userdata);
    return 0;
}

static int on_name(sd_bus_message *reply, void *userdata, sd_bus_error *error) {
    Bus *bus = userdata;
    const sd_bus_error *refusal = sd_bus_message_get_error(reply);
    uint32_t outcome = 0;
    (void)error;
    if (!refusal && sd_bus_message_read(reply, "u", &outcome) > 0 && outcome == 1) {
        log_info("Serving " BUS_NAME " on the system bus.");
        bus->rejoin_us = REJOIN_FIRST_US;
        return 0;
    }
    if (bus->rejoin_us == REJOIN_FIRST_US)
        log_info("Not on the system bus for now: %s", refusal ? refusal->message : "another process has the name");
    rejoin_later(bus);
    return 0;
}

/* sd-bus waits by itself for a socket that does not exist yet. */
static int connect_to_bus(Bus *bus) {
    const char *address = getenv("DBUS_SYSTEM_BUS_ADDRESS");
    int r = sd_bus_new(&bus->connection);
    sd_bus *connection = bus->connection;
    if (r >= 0)
        r = sd_bus_set_address(connection, address ? address : DEFAULT_ADDRESS);
    if (r >= 0)
        r = sd_bus_set_bus_client(connection, true);
    if (r >= 0)
        r = sd_bus_negotiate_fds(connection, false);
    if (r >= 0)
        r = sd_bus_set_watch_bind(connection, true);
    if (r >= 0)
        r = sd_bus_start(connection);
    if (r >= 0)
        r = sd_bus_attach_event(connection, bus->loop, SD_EVENT_PRIORITY_NORMAL);
    if (r >= 0)
        r = sd_bus_match_signal_async(connection, NULL, "org.freedesktop.DBus.Local", NULL,
                                      "org.freedesktop.DBus.Local", "Disconnected", on_disconnected, NULL, bus);
    if (r >= 0)
        r = bus_object_attach(bus->object, connection);
    return r < 0 ? r : sd_bus_request_name_async(connection, NULL, BUS_NAME, 0, on_name, bus);
}

static void join(Bus *bus) {
    int r = connect_to_bus(bus);
    if (r < 0) {
        log_debug("Cannot join the system bus: %s", strerror(-r));
        leave(bus);
        rejoin_later(bus);
    }
}

int bus_new(sd_event *loop, const Controls *controls, Bus **ret) {
    CLEANUP(freep) Bus *bus = calloc(1, sizeof(*bus));
    if (!bus || !(bus->object = bus_object_new(controls)))
        return -ENOMEM;
    bus->loop = loop;
    bus->rejoin_us = REJOIN_FIRST_US;
    join(bus);
    *ret = TAKE(bus);
    return 0;
}

Bus *bus_free(Bus *bus) {
    if (bus) {
        sd_event_source_disable_unref(bus->rejoin_timer);
        bus_object_free(bus->object);
        sd_bus_close_unref(bus->connection);
        free(bus);
    }
    return NULL;
}

void bus_announce_change(Bus *bus) {
    if (bus->connection && sd_bus_is_ready(bus->connection) > 0)
        bus_object_announce(bus->object, bus->connection);
}
