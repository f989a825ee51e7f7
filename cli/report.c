#include "cli/report.h"

#include "cli/member.h"
#include "cli/output.h"

json_t *report_query(const Options *options) {
    json_t *query = json_array();
    for (OptionId id = 0; id < OPTION_LIMIT; id++) {
        const Option *option = &option_table[id];
        const char *name = option->is_query ? option->name : options->on_samples ? option->selects : NULL;
        bool is_local = id == OPTION_SORT && !options->on_samples;
        if (name && !is_local && option_given(options, id))
            json_push(&query, json_sprintf("%s=%s", name, option->value_name ? options->values[id] : "yes"));
    }
    return query;
}

int report_fetch_text(Client *client, const char *name, json_t *query, Buffer *body) {
    int r = client_call_more(client, "Report", json_pack("{ss so}", "name", name, "query", query));
    for (bool continues = true; r == EXIT_OK && continues;) {
        json_auto_t *piece = NULL;
        r = client_receive(client, &piece, &continues);
        buffer_add_text(body, member_text(piece, "text"));
    }
    return r == EXIT_OK && !buffer_text(body) ? OUT_OF_MEMORY() : r;
}

int report_refuse_malformed(const char *name) {
    return COMPLAIN(EXIT_FAILED, "the daemon's report \"%s\" is malformed", name);
}

int report_fetch(Client *client, const char *name, json_t *query, json_t **ret) {
    CLEANUP(buffer_clear) Buffer body = {0};
    int r = report_fetch_text(client, name, query, &body);
    if (r != EXIT_OK)
        return r;
    *ret = json_loadb(body.data, body.size, 0, NULL);
    return json_is_object(*ret) ? EXIT_OK : report_refuse_malformed(name);
}

int report_print(Client *client, const char *name, json_t *query) {
    CLEANUP(buffer_clear) Buffer body = {0};
    int r = report_fetch_text(client, name, query, &body);
    if (r == EXIT_OK)
        print_verbatim(body.data);
    return r;
}

int print_json(json_t *value, bool pretty) {
    CLEANUP(buffer_clear) Buffer line = {0};
    int r = json_write(&line, json_incref(value), pretty);
    buffer_add_char(&line, '\n');
    if (r < 0 || !buffer_text(&line))
        return OUT_OF_MEMORY();
    print_verbatim(line.data);
    return EXIT_OK;
}
