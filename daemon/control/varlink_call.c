#include "control/varlink_call.h"

#include "common/text.h"

#define INTERFACE "io.perfstatd.Control"
#define SERVICE "org.varlink.service"

static const char service_description[] =
    "# Lists and describes the interfaces of a service.\n"
    "interface " SERVICE "\n\n"
    "method GetInfo() -> (vendor: string, product: string, version: string, url: string, interfaces: []string)\n\n"
    "method GetInterfaceDescription(interface: string) -> (description: string)\n\n"
    "error InterfaceNotFound(interface: string)\n"
    "error MethodNotFound(method: string)\n"
    "error MethodNotImplemented(method: string)\n"
    "error InvalidParameter(parameter: string)\n"
    "error PermissionDenied()\n"
    "error ExpectedMore()\n";

static void describe_interface(Buffer *out) {
    static const char *const types[] = {[TYPE_STRING] = "string", [TYPE_STRINGS] = "[]string", [TYPE_BOOLEAN] = "bool"};
    buffer_add_text(out, "# Shows and changes what perfstatd counts.\ninterface " INTERFACE "\n\n");
    const Method *method;
    for (size_t i = 0; (method = method_at(i)); i++) {
        buffer_addf(out, "# %s\nmethod %s(", method->summary, method->name);
        for (const MethodParameter *parameter = method->parameters; parameter->name; parameter++)
            buffer_addf(out, "%s%s: %s%s", parameter == method->parameters ? "" : ", ", parameter->name,
                        parameter->required ? "" : "?", types[parameter->type]);
        buffer_addf(out, ") -> (%s)\n\n", method->reply);
    }
    for (size_t i = 0; call_error_at(i); i++)
        buffer_addf(out, "error %s(message: string)\n", call_error_at(i));
}

static void write_message(Buffer *out, json_t *message) {
    out->failed |= json_write(out, message, false) < 0;
    buffer_add_char(out, '\0');
}

static void write_reply(Buffer *out, json_t *parameters) {
    write_message(out, json_pack("{so}", "parameters", parameters));
}

/* `key` is NULL for an error without parameters. */
static void write_error(Buffer *out, const char *interface, const char *name, const char *key, const char *value) {
    char shortened[sizeof(Error)];
    TEXT_COPY(shortened, key ? value : "");
    write_message(out, json_pack("{so so}", "error", json_sprintf("%s.%s", interface, name), "parameters",
                                 key ? json_pack("{so}", key, json_text(shortened)) : json_object()));
}

void varlink_fail(int code, const char *message, Buffer *out) {
    write_error(out, INTERFACE, call_error_name(code), "message", message);
}

static void answer_service(const char *method, const char *member, json_t *parameters, Buffer *out) {
    const char *interface = json_string_value(json_object_get(parameters, "interface"));
    CLEANUP(buffer_clear) Buffer description = {0};

    if (streq(member, "GetInfo"))
        write_reply(out, json_pack("{ss ss ss ss s[ss]}", "vendor", "perfstatd", "product", "perfstatd", "version",
                                   VERSION, "url", "", "interfaces", INTERFACE, SERVICE));
    else if (!streq(member, "GetInterfaceDescription"))
        write_error(out, SERVICE, "MethodNotFound", "method", method);
    else if (!interface)
        write_error(out, SERVICE, "InvalidParameter", "parameter", "interface");
    else if (streq(interface, SERVICE))
        write_reply(out, json_pack("{ss}", "description", service_description));
    else if (streq(interface, INTERFACE)) {
        describe_interface(&description);
        write_reply(out, json_pack("{ss}", "description", buffer_text(&description)));
    } else
        write_error(out, SERVICE, "InterfaceNotFound", "interface", interface);
}

void varlink_continue(Call *call, Buffer *out) {
    size_t start = out->size;
    buffer_add_text(out, "{\"parameters\":");
    int r = call_run(call, out);
    if (r >= 0) {
        buffer_add_text(out, r > 0 ? ",\"continues\":true}" : "}");
        buffer_add_char(out, '\0');
    } else
        out->size = start;
    if (r < 0 && r != -EAGAIN)
        varlink_fail(r, error_text(&call->error, r), out);
    if (r <= 0 && r != -EAGAIN)
        call_clear(call);
}

static void answer_control(Call *call, const char *name, const char *member, json_t *parameters, Buffer *out) {
    const Method *method = method_find(member);
    const char *invalid = method ? method_check_parameters(method, parameters) : NULL;

    if (!method)
        write_error(out, SERVICE, "MethodNotFound", "method", name);
    else if (call->caller.access < method->access)
        write_error(out, SERVICE, "PermissionDenied", NULL, NULL);
    else if (invalid)
        write_error(out, SERVICE, "InvalidParameter", "parameter", invalid);
    else if (method->needs_more && !call->more)
        write_error(out, SERVICE, "ExpectedMore", NULL, NULL);
    else {
        call->method = method;
        call->parameters = parameters;
        call->error.text[0] = '\0';
        varlink_continue(call, out);
    }
}

static bool is_absent_or(const json_t *value, bool has_right_type) {
    return !value || json_is_null(value) || has_right_type;
}

bool varlink_answer(Call *call, const char *message, size_t size, Buffer *out) {
    json_error_t fault;
    json_auto_t *envelope = json_loadb(message, size, JSON_REJECT_DUPLICATES, &fault);
    const char *name = json_string_value(json_object_get(envelope, "method")), *dot = name ? strrchr(name, '.') : NULL;
    json_t *parameters = json_object_get(envelope, "parameters"), *more = json_object_get(envelope, "more"),
           *oneway = json_object_get(envelope, "oneway");

    if (!dot || !is_absent_or(parameters, json_is_object(parameters)) || !is_absent_or(more, json_is_boolean(more)) ||
        !is_absent_or(oneway, json_is_boolean(oneway)) || (json_is_true(more) && json_is_true(oneway))) {
        varlink_fail(
            -EBADMSG,
            envelope ? "a call has a method's full name, and may have an object of parameters and either more or oneway"
                     : fault.text,
            out);
        return false;
    }

    size_t start = out->size;
    char interface[256];
    TEXT_FORMAT(interface, "%.*s", (int)MIN(dot - name, 255), name);
    call->more = json_is_true(more);
    if (streq(interface, INTERFACE))
        answer_control(call, name, dot + 1, parameters, out);
    else if (streq(interface, SERVICE))
        answer_service(name, dot + 1, parameters, out);
    else
        write_error(out, SERVICE, "InterfaceNotFound", "interface", interface);
    if (json_is_true(oneway)) {
        out->size = start;
        call_clear(call);
    }
    return true;
}
