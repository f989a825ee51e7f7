/* The verbs that change the configuration. */
#include "cli/change.h"

#include "cli/member.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/verbs.h"

int change_call(Client *client, const Options *options, const char *method, json_t *parameters, json_t **ret) {
    if (option_given(options, OPTION_FOR))
        json_put(&parameters, "duration", json_string(options->values[OPTION_FOR]));
    if (option_given(options, OPTION_SAVE))
        json_put(&parameters, "save", json_true());
    if (option_given(options, OPTION_FORCE))
        json_put(&parameters, "force", json_true());

    json_auto_t *reply = NULL;
    int r = client_call(client, method, parameters, &reply);
    size_t index;
    json_t *warning;
    json_array_foreach(json_object_get(reply, "warnings"), index, warning)
        complain("warning: %s", string_or_empty(warning));
    if (ret)
        *ret = TAKE(reply);
    return r;
}

int change_run(Client *client, const Options *options, const char *method, json_t *parameters) {
    json_auto_t *reply = NULL;
    int r = change_call(client, options, method, parameters, &reply);
    return r == EXIT_OK && option_given(options, OPTION_JSON) ? print_json(reply, false) : r;
}

/* Types, names and keys are the daemon's to check, so new ones need nothing here. */
static int change_keys(Client *client, const Options *options, const char *method) {
    const char **words = options->arguments.items;
    size_t count = options->arguments.count;
    bool named = count > 1 && !strchr(words[1], '=');
    size_t first_setting = 1 + (size_t)named;

    if (strchr(words[0], '='))
        return COMPLAIN(EXIT_USAGE, "name the section before its keys, as in \"daemon\" or \"group NAME\"");
    if (first_setting == count)
        return COMPLAIN(EXIT_USAGE, "%s needs at least one KEY=VALUE", options->verb);
    for (size_t i = first_setting; i < count; i++)
        if (!strchr(words[i], '='))
            return COMPLAIN(EXIT_USAGE, "\"%s\" is not KEY=VALUE; quote a list, as in Events=\"a b\"", words[i]);

    json_t *settings = json_array();
    for (size_t i = first_setting; i < count; i++)
        json_push(&settings, json_string(words[i]));
    return change_run(client, options, method,
                      json_pack("{ss ss so}", "type", words[0], "name", named ? words[1] : "", "settings", settings));
}

int verb_add(Client *client, const Options *options) {
    return change_keys(client, options, "Add");
}

int verb_set(Client *client, const Options *options) {
    return change_keys(client, options, "Set");
}

int verb_remove(Client *client, const Options *options) {
    const char **words = options->arguments.items;
    return change_run(client, options, "Remove",
                      json_pack("{ss ss}", "type", words[0], "name", options->arguments.count > 1 ? words[1] : ""));
}

int verb_reload(Client *client, const Options *options) {
    return change_run(client, options, "Reload", json_object());
}
