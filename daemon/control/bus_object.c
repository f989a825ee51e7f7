#include "control/bus_object.h"

#include "common/clock.h"
#include "common/text.h"

#define OBJECT_PATH "/io/perfstatd/Daemon1"
#define METHOD_LIMIT 16

/* A caller that holds a pause or a temporary change. */
typedef struct Holder {
    BusObject *object;
    sd_bus_track *track;
} Holder;

struct BusObject {
    const Controls *controls;
    VECTOR(Holder *) holders;
    sd_bus_vtable members[METHOD_LIMIT + 8];
    struct {
        char signature[2 * METHOD_PARAMETER_LIMIT];
        char names[128]; /* of the parameters and the reply, each with its NUL */
    } texts[METHOD_LIMIT];
};

static const char *const signatures[] = {[TYPE_STRING] = "s", [TYPE_STRINGS] = "as", [TYPE_BOOLEAN] = "b"};

static void holder_free(Holder *holder) {
    BusObject *object = holder->object;
    VECTOR_FOREACH(known, object->holders)
        if (*known == holder)
            *known = object->holders.items[--object->holders.count];
    sd_bus_track_unref(holder->track);
    free(holder);
}

static int on_holder_gone(sd_bus_track *track, void *userdata) {
    Holder *holder = userdata;
    const Controls *controls = holder->object->controls;
    (void)track;
    controls->release(controls->userdata, holder);
    holder_free(holder);
    return 1;
}

static Holder *holder_new(BusObject *object, sd_bus_message *message) {
    Holder *holder = calloc(1, sizeof(*holder));
    if (!holder)
        return NULL;
    holder->object = object;
    if (VECTOR_PUSH(object->holders, holder) &&
        sd_bus_track_new(sd_bus_message_get_bus(message), &holder->track, on_holder_gone, holder) >= 0 &&
        sd_bus_track_add_sender(holder->track, message) >= 0)
        return holder;
    holder_free(holder);
    return NULL;
}

/* Asks the bus, which had them from the kernel. sd-bus would look the groups up in /proc by a pid that may be reused.
 */
static int identify(sd_bus_message *message, uid_t owner, Caller *caller) {
    CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
    const void *groups = NULL;
    size_t groups_size = 0;
    uint32_t uid = UINT32_MAX, pid = 0;

    int r = sd_bus_call_method(sd_bus_message_get_bus(message), "org.freedesktop.DBus", "/org/freedesktop/DBus",
                               "org.freedesktop.DBus", "GetConnectionCredentials", NULL, &reply, "s",
                               sd_bus_message_get_sender(message));
    if (r >= 0)
        r = sd_bus_message_enter_container(reply, 'a', "{sv}");
    while (r >= 0 && (r = sd_bus_message_enter_container(reply, 'e', "sv")) > 0) {
        const char *key = "";
        r = sd_bus_message_read(reply, "s", &key);
        if (streq(key, "UnixUserID") || streq(key, "ProcessID"))
            r = sd_bus_message_read(reply, "v", "u", key[0] == 'U' ? &uid : &pid);
        else if (streq(key, "UnixGroupIDs") && (r = sd_bus_message_enter_container(reply, 'v', "au")) >= 0) {
            r = sd_bus_message_read_array(reply, 'u', &groups, &groups_size);
            r = r < 0 ? r : sd_bus_message_exit_container(reply);
        } else if (r >= 0)
            r = sd_bus_message_skip(reply, "v");
        r = r < 0 ? r : sd_bus_message_exit_container(reply);
    }
    if (r >= 0)
        *caller = (Caller){uid, (pid_t)pid, access_for(uid, groups, groups_size / sizeof(gid_t), owner)};
    return r;
}

static json_t *read_value(sd_bus_message *message, ParameterType type) {
    const char *text;
    int flag;
    if (type == TYPE_STRING)
        return sd_bus_message_read(message, "s", &text) > 0 ? json_string(text) : NULL;
    if (type == TYPE_BOOLEAN)
        return sd_bus_message_read(message, "b", &flag) > 0 ? json_boolean(flag) : NULL;

    json_t *texts = sd_bus_message_enter_container(message, 'a', "s") > 0 ? json_array() : NULL;
    while (texts && sd_bus_message_read(message, "s", &text) > 0)
        json_push(&texts, json_string(text));
    sd_bus_message_exit_container(message);
    return texts;
}

static int on_call(sd_bus_message *message, void *userdata, sd_bus_error *error) {
    BusObject *object = userdata;
    CLEANUP(call_clear)
    Call call = {
        .controls = object->controls, .method = method_find(sd_bus_message_get_member(message)), .cannot_wait = true};
    CLEANUP(buffer_clear) Buffer reply = {0};

    int r = identify(message, object->controls->owner, &call.caller);
    if (r < 0)
        return r;
    if (call.caller.access < call.method->access)
        return sd_bus_error_setf(error, SD_BUS_ERROR_ACCESS_DENIED, "%s needs root or the group perfstatd-%s",
                                 call.method->name, call.method->access == ACCESS_READ ? "read" : "admin");

    json_auto_t *parameters = json_object();
    for (const MethodParameter *parameter = call.method->parameters; parameter->name; parameter++)
        json_put(&parameters, parameter->name, read_value(message, parameter->type));
    Holder *holder = NULL;
    if (!parameters || (json_is_true(json_object_get(parameters, "hold")) && !(holder = holder_new(object, message))))
        return -ENOMEM;
    call.parameters = parameters;
    call.holder = holder;

    r = call_run(&call, &reply);
    if (holder && !call.holds)
        holder_free(holder);
    if (r >= 0 && !buffer_text(&reply))
        return -ENOMEM;
    if (r >= 0) {
        text_make_utf8(reply.data);
        return sd_bus_reply_method_return(message, "s", text_trim(reply.data));
    }

    char name[64], text[sizeof(Error)];
    TEXT_FORMAT(name, BUS_NAME ".Error.%s", call_error_name(r));
    TEXT_COPY(text, error_text(&call.error, r));
    text_make_utf8(text);
    return sd_bus_error_set(error, name, text);
}

static int get_property(sd_bus *connection, const char *path, const char *interface, const char *name,
                        sd_bus_message *reply, void *userdata, sd_bus_error *error) {
    const BusObject *object = userdata;
    CLEANUP(roster_unrefp) Roster *roster = store_roster(object->controls->backend->store);
    (void)connection, (void)path, (void)interface, (void)error;
    if (streq(name, "Version"))
        return sd_bus_message_append(reply, "s", VERSION);
    if (streq(name, "Paused"))
        return sd_bus_message_append(reply, "b", (int)roster->paused);
    return sd_bus_message_append(
        reply, "t", streq(name, "Generation") ? roster->generation : (uint64_t)(roster->interval_ns / NS_PER_US));
}

static sd_bus_vtable make_member(const Method *method, char *signature, char *names) {
    char *signature_end = signature, *names_end = names;
    for (const MethodParameter *parameter = method->parameters; parameter->name; parameter++) {
        signature_end = stpcpy(signature_end, signatures[parameter->type]);
        names_end = stpcpy(names_end, parameter->name) + 1;
    }
    stpcpy(names_end, "json");
    /* Open to all as far as sd-bus goes, since its own check knows no groups. */
    sd_bus_vtable member = SD_BUS_METHOD(method->name, signature, "s", on_call, SD_BUS_VTABLE_UNPRIVILEGED);
    member.x.method.names = names;
    return member;
}

BusObject *bus_object_new(const Controls *controls) {
    static const sd_bus_vtable fixed[] = {
        SD_BUS_VTABLE_START(0),
        SD_BUS_PROPERTY("Version", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_CONST),
        SD_BUS_PROPERTY("Paused", "b", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
        SD_BUS_PROPERTY("IntervalUSec", "t", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
        SD_BUS_PROPERTY("Generation", "t", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
        SD_BUS_SIGNAL_WITH_NAMES("Changed", "t", SD_BUS_PARAM(generation), 0),
    };
    BusObject *object = calloc(1, sizeof(*object));
    if (!object)
        return NULL;
    object->controls = controls;
    memcpy(object->members, fixed, sizeof(fixed));

    sd_bus_vtable *member = object->members + ELEMENTS(fixed);
    for (size_t i = 0; i < METHOD_LIMIT && method_at(i); i++)
        if (!method_at(i)->needs_more)
            *member++ = make_member(method_at(i), object->texts[i].signature, object->texts[i].names);
    *member = (sd_bus_vtable)SD_BUS_VTABLE_END;
    return object;
}

BusObject *bus_object_free(BusObject *object) {
    if (object) {
        while (object->holders.count > 0)
            holder_free(object->holders.items[0]);
        VECTOR_CLEAR(object->holders);
        free(object);
    }
    return NULL;
}

int bus_object_attach(BusObject *object, sd_bus *connection) {
    return sd_bus_add_object_vtable(connection, NULL, OBJECT_PATH, BUS_NAME, object->members, object);
}

void bus_object_detach(BusObject *object) {
    while (object->holders.count > 0)
        on_holder_gone(NULL, object->holders.items[0]);
}

void bus_object_announce(BusObject *object, sd_bus *connection) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(object->controls->backend->store);
    (void)sd_bus_emit_properties_changed(connection, OBJECT_PATH, BUS_NAME, "Paused", "IntervalUSec", "Generation",
                                         NULL);
    (void)sd_bus_emit_signal(connection, OBJECT_PATH, BUS_NAME, "Changed", "t", roster->generation);
}
