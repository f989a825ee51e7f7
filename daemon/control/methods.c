#include "control/methods.h"

#include <resolv.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/parse.h"
#include "common/text.h"
#include "export/json_counts.h"
#include "export/metrics.h"

/* Peers take 16 MiB on varlink and 32 MiB on D-Bus. */
#define REPLY_LIMIT ((size_t)8 << 20)
#define TOO_LARGE "the report is over 8 MiB; narrow it, or call over varlink with more"
#define PIECE_BYTES ((size_t)32 * 1024)
#define DURATION_MAX_NS (365 * NS_PER_DAY)

static const char *text_parameter(const Call *call, const char *name) {
    const char *text = json_string_value(json_object_get(call->parameters, name));
    return text ? text : "";
}

static bool flag_parameter(const Call *call, const char *name) {
    return json_is_true(json_object_get(call->parameters, name));
}

static int read_query(Call *call, Query *query, unsigned allowed) {
    size_t index;
    json_t *pair;
    json_array_foreach(json_object_get(call->parameters, "query"), index, pair) {
        int r = query_set_pair(query, allowed, json_string_value(pair), &call->error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int begin_report(Call *call, const char *name) {
    if (report_init(&call->report, name, call->controls->backend) < 0)
        return FAIL(&call->error, -ENOENT, "there is no report \"%.60s\"", name);
    if (report_follows(&call->report) && !call->more)
        return FAIL(&call->error, -EINVAL, "a stream needs more");
    call->report.query.sees_all = true;
    int r = read_query(call, &call->report.query, report_parameters(&call->report));
    if (r == 0 && call->cannot_wait && call->report.query.duration_ns > 0)
        return FAIL(&call->error, -EINVAL, "seconds needs varlink or HTTP; ask afterwards, with since");
    return r < 0 ? r : report_begin(&call->report, &call->error);
}

static int write_whole_report(Call *call, Buffer *reply) {
    size_t start = reply->size;
    int r;
    while ((r = report_continue(&call->report, reply)) >= 0 && reply->size - start <= REPLY_LIMIT)
        if (r == 0)
            return 0;
    return r < 0 ? r : FAIL(&call->error, -EMSGSIZE, TOO_LARGE);
}

static int write_text(Buffer *reply, Buffer *text) {
    return buffer_text(text) ? json_write(reply, json_pack("{ss%}", "text", text->data, text->size), false) : -ENOMEM;
}

static int run_status(Call *call, Buffer *reply) {
    int r = begin_report(call, "status");
    return r < 0 ? r : write_whole_report(call, reply);
}

static int run_metrics(Call *call, Buffer *reply) {
    const Backend *backend = call->controls->backend;
    CLEANUP(roster_unrefp) Roster *roster = store_roster(backend->store);
    CLEANUP(scratch_clear) Scratch scratch = {0};
    CLEANUP(buffer_clear) Buffer text = {0};
    Query query = QUERY_DEFAULT;

    int r = read_query(call, &query, PARAMETER_BY);
    if (r < 0)
        return r;
    backend->read_counters(backend->userdata);
    r = metrics_write(&text, backend, roster, query.given ? &query.by : NULL, &scratch);
    return r < 0 ? r : write_text(reply, &text);
}

static int write_report_piece(Call *call, Buffer *reply) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r;
    while ((r = report_continue(&call->report, &text)) > 0 && text.size < PIECE_BYTES)
        continue;
    if (r < 0 && (r != -EAGAIN || text.size == 0))
        return r;
    return write_text(reply, &text) < 0 ? -ENOMEM : r != 0;
}

static json_t *encode_piece(AnswerKind kind, const char *bytes, size_t size) {
    if (kind != ANSWER_BYTES)
        return json_pack("{ss%}", "text", size > 0 ? bytes : "", size);
    size_t room = size / 3 * 4 + 8;
    CLEANUP(freep) char *text = malloc(room);
    return text && b64_ntop((const uint8_t *)bytes, size, text, room) >= 0 ? json_pack("{ss}", "data", text) : NULL;
}

static int write_answer(Call *call, Buffer *reply) {
    ReportRun *run = &call->report;
    Answer *answer;
    if (call->cannot_wait)
        analyst_wait(run->backend->analyst, run->job);
    int r = report_answer(run, &answer, &call->error);
    if (r < 0)
        return r;
    const Buffer *body = &answer->body;
    if (!call->more && body->size > REPLY_LIMIT)
        return FAIL(&call->error, -EMSGSIZE, TOO_LARGE);
    if (!call->more && answer->kind == ANSWER_JSON) {
        buffer_addf(reply, "{\"report\":%.*s}", (int)body->size, body->data);
        return 0;
    }

    size_t start = run->pieces, end = call->more ? MIN(start + 8 * PIECE_BYTES, body->size) : body->size;
    while (answer->kind != ANSWER_BYTES && end < body->size && (body->data[end] & 0xc0) == 0x80)
        end++; /* to the end of a character */
    run->pieces = end;
    json_t *piece = encode_piece(answer->kind, start ? body->data + start : body->data, end - start);
    if (answer->about && start == 0)
        json_put(&piece, "about", json_incref(answer->about));
    return json_write(reply, piece, false) < 0 ? -ENOMEM : end < body->size;
}

static int run_report(Call *call, Buffer *reply) {
    if (!call->report.backend) {
        if (streq(text_parameter(call, "name"), "metrics"))
            return run_metrics(call, reply);
        int r = begin_report(call, text_parameter(call, "name"));
        if (r < 0)
            return r;
    }
    if (call->report.analysis)
        return write_answer(call, reply);
    if (call->more)
        return write_report_piece(call, reply);
    buffer_add_text(reply, "{\"report\":");
    int r = write_whole_report(call, reply);
    buffer_add_char(reply, '}');
    return r;
}

static int run_watch(Call *call, Buffer *reply) {
    int r = call->report.report ? 0 : begin_report(call, "stream");
    if (r < 0)
        return r;
    buffer_add_text(reply, "{\"interval\":");
    r = report_continue(&call->report, reply);
    buffer_add_text(reply, r == 0 ? "null}" : "}");
    return r;
}

static int read_term(Call *call, Term *term) {
    const char *text = text_parameter(call, "duration");
    int64_t duration_ns = 0;
    if (text[0] && (parse_duration(text, &duration_ns) < 0 || duration_ns == 0 || duration_ns > DURATION_MAX_NS))
        return FAIL(&call->error, -EINVAL, "\"%.60s\" is not a duration such as 30s or 10min, above 0 and up to 365d",
                    text);
    *term = (Term){
        .deadline_ns = duration_ns ? clock_ns(CLOCK_BOOTTIME) + duration_ns : 0,
        .holder = flag_parameter(call, "hold") ? call->holder : NULL,
    };
    return 0;
}

static int write_warnings(Buffer *reply, const StringList *warnings) {
    json_t *lines = json_array();
    VECTOR_FOREACH(warning, *warnings)
        json_push(&lines, json_text(*warning));
    return json_write(reply, json_pack("{so}", "warnings", lines), false);
}

static int run_edit(Call *call, Buffer *reply, EditKind kind) {
    CLEANUP(edit_clear) Edit edit = {0};
    CLEANUP(string_list_clear) StringList warnings = {0};
    EditOptions options = {.save = flag_parameter(call, "save"), .force = flag_parameter(call, "force")};
    json_t *settings = json_object_get(call->parameters, "settings");

    int r = edit_init(&edit, kind, text_parameter(call, "type"), text_parameter(call, "name"), &call->error);
    for (size_t i = 0; r == 0 && i < json_array_size(settings); i++)
        r = edit_add_setting(&edit, json_string_value(json_array_get(settings, i)), &call->error);
    if (r == 0 && kind != EDIT_REMOVE && json_array_size(settings) == 0)
        r = FAIL(&call->error, -EINVAL, "give at least one Key=value");
    if (r == 0)
        r = read_term(call, &options.term);
    if (r == 0)
        r = call->controls->edit(call->controls->userdata, &edit, options, &warnings, &call->error);
    return r < 0 ? r : write_warnings(reply, &warnings);
}

static int run_add(Call *call, Buffer *reply) {
    return run_edit(call, reply, EDIT_ADD);
}

static int run_set(Call *call, Buffer *reply) {
    return run_edit(call, reply, EDIT_SET);
}

static int run_remove(Call *call, Buffer *reply) {
    return run_edit(call, reply, EDIT_REMOVE);
}

static int run_reload(Call *call, Buffer *reply) {
    CLEANUP(string_list_clear) StringList warnings = {0};
    int r = call->controls->reload(call->controls->userdata, &warnings, &call->error);
    return r < 0 ? r : write_warnings(reply, &warnings);
}

static int run_pause(Call *call, Buffer *reply) {
    Term term;
    int r = read_term(call, &term);
    buffer_add_text(reply, "{}");
    return r < 0 ? r : call->controls->pause(call->controls->userdata, term, &call->error);
}

static int run_link(Call *call, Buffer *reply) {
    CLEANUP(string_list_clear) StringList urls = {0};
    int r = call->controls->list_links(call->controls->userdata, &urls);
    if (r < 0)
        return r;
    json_t *list = json_array();
    VECTOR_FOREACH(url, urls)
        json_push(&list, json_text(*url));
    return json_write(reply, json_pack("{so}", "urls", list), false);
}

static int run_resume(Call *call, Buffer *reply) {
    buffer_add_text(reply, "{}");
    return call->controls->resume(call->controls->userdata, &call->error);
}

static int run_reset_summary(Call *call, Buffer *reply) {
    CLEANUP(frame_clear) Frame ended = {0};
    Query query = QUERY_DEFAULT;
    query.sees_all = true;
    int r = read_query(call, &query, PARAMETER_BY);
    if (r == 0)
        r = call->controls->reset_summary(call->controls->userdata, &ended);
    if (r < 0)
        return r;
    return json_write(reply, json_pack("{so}", "summary", json_counts(&ended, &query, call->controls->backend)), false);
}

/* clang-format off */
#define SECTION {"type", TYPE_STRING, true}, {"name", TYPE_STRING, false}
#define SETTINGS {"settings", TYPE_STRINGS, true}
#define TERM {"duration", TYPE_STRING, false}, {"hold", TYPE_BOOLEAN, false}
#define SAVE {"save", TYPE_BOOLEAN, false}
#define FORCE {"force", TYPE_BOOLEAN, false}
#define QUERY_PAIRS {"query", TYPE_STRINGS, false}
#define WARNINGS "warnings: []string"

static const Method methods[] = {
    {"Status", "What counts, what does not, and the remedy.", ACCESS_READ, false, {{0}},
     "host: string, boot_id: string, cpu_model: string, version: string, pmu: string, counters: object, "
     "replay: bool, paused: bool, generation: int, "
     "started: float, interval: float, intervals: int, late_intervals: int, history: object, config_errors: []object, "
     "groups: [string]object, probes: [string]object, samplers: [string]object, sample_history: object", run_status},
    {"Report", "What HTTP serves under this name. With more, it comes as pieces of text.", ACCESS_READ, false,
     {{"name", TYPE_STRING, true}, QUERY_PAIRS}, "report: ?object, text: ?string, data: ?string, about: ?object", run_report},
    {"Watch", "Each interval as it ends. Needs more.", ACCESS_READ, true, {QUERY_PAIRS}, "interval: ?object", run_watch},
    {"Link", "The addresses of the web page, with the token.", ACCESS_READ, false, {{0}}, "urls: []string", run_link},
    {"Add", "Adds a section.", ACCESS_CHANGE, false, {SECTION, SETTINGS, TERM, SAVE, FORCE}, WARNINGS, run_add},
    {"Set", "Sets keys of a section.", ACCESS_CHANGE, false, {SECTION, SETTINGS, TERM, SAVE, FORCE}, WARNINGS, run_set},
    {"Remove", "Removes a section.", ACCESS_CHANGE, false, {SECTION, TERM, SAVE}, WARNINGS, run_remove},
    {"Reload", "Reads the files again.", ACCESS_CHANGE, false, {{0}}, WARNINGS, run_reload},
    {"Pause", "Closes every event, and returns when the counters are free.", ACCESS_CHANGE, false, {TERM}, "", run_pause},
    {"Resume", "Ends every pause.", ACCESS_CHANGE, false, {{0}}, "", run_resume},
    {"ResetSummary", "Gives the summary, and starts it anew.", ACCESS_CHANGE, false, {QUERY_PAIRS}, "summary: object",
     run_reset_summary},
};
/* clang-format on */

const Method *method_at(size_t index) {
    return index < ELEMENTS(methods) ? &methods[index] : NULL;
}

const Method *method_find(const char *name) {
    for (size_t i = 0; i < ELEMENTS(methods); i++)
        if (streq(methods[i].name, name))
            return &methods[i];
    return NULL;
}

static bool has_type(const json_t *value, ParameterType type) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_string(json_array_get(value, i)))
            return false;
    return type == TYPE_STRING    ? json_is_string(value)
           : type == TYPE_STRINGS ? json_is_array(value)
                                  : json_is_boolean(value);
}

const char *method_check_parameters(const Method *method, json_t *parameters) {
    const MethodParameter *declared;
    const char *name;
    json_t *value;
    json_object_foreach(parameters, name, value) {
        for (declared = method->parameters; declared->name && !streq(declared->name, name);)
            declared++;
        if (!declared->name || (!json_is_null(value) && !has_type(value, declared->type)))
            return name;
    }
    for (declared = method->parameters; declared->name; declared++)
        if (declared->required && !has_type(json_object_get(parameters, declared->name), declared->type))
            return declared->name;
    return NULL;
}

static void log_change(const Call *call, int result) {
    char method[64], uid[48], pid[48];
    TEXT_FORMAT(method, "PERFSTATD_METHOD=%s", call->method->name);
    TEXT_FORMAT(uid, "PERFSTATD_CALLER_UID=%u", call->caller.uid);
    TEXT_FORMAT(pid, "PERFSTATD_CALLER_PID=%d", call->caller.pid);
    CLEANUP(freep)
    char *parameters = json_object_size(call->parameters) > 0 ? json_dumps(call->parameters, JSON_COMPACT) : NULL;
    log_with(result < 0 ? LOG_WARNING : LOG_NOTICE, (const char *const[]){method, uid, pid, NULL},
             "%s by uid %u, pid %d%s%s%s%.1400s", call->method->name, call->caller.uid, call->caller.pid,
             result < 0 ? " failed: " : "", result < 0 ? error_text(&call->error, result) : "", parameters ? ": " : "",
             parameters ? parameters : "");
}

int call_run(Call *call, Buffer *reply) {
    size_t start = reply->size;
    int r = call->method->run(call, reply);
    if (call->method->access == ACCESS_CHANGE)
        log_change(call, r);
    call->holds |= r >= 0 && flag_parameter(call, "hold");
    call->parameters = NULL;
    if (r < 0)
        reply->size = start;
    return r >= 0 && reply->failed ? -ENOMEM : r;
}

void call_clear(Call *call) {
    report_clear(&call->report);
    call->method = NULL;
}

static const struct {
    int code;
    const char *name;
} errors[] = {
    {EIO, "Failed"},           {EINVAL, "Invalid"},     {ENOENT, "NotFound"},
    {EEXIST, "AlreadyExists"}, {ENODEV, "CannotCount"}, {EUSERS, "WouldLowerCoverage"},
    {EMSGSIZE, "TooLarge"},    {EBADMSG, "BadMessage"},
};

const char *call_error_name(int code) {
    for (size_t i = 0; i < ELEMENTS(errors); i++)
        if (errors[i].code == -code)
            return errors[i].name;
    return errors[0].name;
}

const char *call_error_at(size_t index) {
    return index < ELEMENTS(errors) ? errors[index].name : NULL;
}
