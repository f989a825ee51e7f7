/* The one table of methods. A transport turns its calls into JSON parameters, and passes the JSON replies back. */
#pragma once

#include "common/json.h"
#include "control/caller.h"
#include "export/report.h"
#include "settings/changes.h"

typedef struct EditOptions {
    Term term;
    bool save, force;
} EditOptions;

/* What the methods act on. All of it runs on the main thread. */
typedef struct Controls {
    const Backend *backend;
    uid_t owner;
    void *userdata;
    int (*edit)(void *userdata, const Edit *edit, EditOptions options, StringList *warnings, Error *error);
    int (*reload)(void *userdata, StringList *warnings, Error *error);
    int (*pause)(void *userdata, Term term, Error *error);
    int (*resume)(void *userdata, Error *error);
    int (*reset_summary)(void *userdata, Frame *ended);
    int (*list_links)(void *userdata, StringList *urls);
    void (*release)(void *userdata, const void *holder);
} Controls;

typedef enum ParameterType {
    TYPE_STRING,
    TYPE_STRINGS,
    TYPE_BOOLEAN,
} ParameterType;

typedef struct MethodParameter {
    const char *name;
    ParameterType type;
    bool required;
} MethodParameter;

typedef struct Call Call;

#define METHOD_PARAMETER_LIMIT 8

typedef struct Method {
    const char *name;
    const char *summary;
    Access access;
    bool needs_more;
    MethodParameter parameters[METHOD_PARAMETER_LIMIT]; /* up to one with no name */
    const char *reply;                                  /* its fields, as varlink declares them */
    int (*run)(Call *call, Buffer *reply);
} Method;

struct Call {
    const Controls *controls;
    const Method *method;
    Caller caller;
    const void *holder; /* stands for the caller's connection */
    bool holds;         /* something ends when that closes */
    bool more;          /* the caller takes several replies */
    bool cannot_wait;   /* the transport needs the reply before it returns */
    json_t *parameters; /* borrowed until the first reply */
    ReportRun report;
    Error error;
};

const Method *method_at(size_t index);
const Method *method_find(const char *name);

/* The name of a parameter that is unknown, missing or of the wrong type, or NULL. */
const char *method_check_parameters(const Method *method, json_t *parameters);

/* Appends one reply, a JSON object. Gives 1 if more follow, 0 for the last, -EAGAIN with no reply until the next
 * interval has ended, or an error with its message in the call. Logs changes. */
int call_run(Call *call, Buffer *reply);
void call_clear(Call *call);

/* The protocols' name for an error of call_run(), or with `index` each of the names in turn. */
const char *call_error_name(int code);
const char *call_error_at(size_t index);
