/* Fetching what the HTTP paths serve. The functions that take `query` take it over. */
#pragma once

#include "cli/client.h"

/* The HTTP parameters that the options stand for. */
json_t *report_query(const Options *options);

/* The body, whole and as a string. It is not printed as it comes, since the daemon hangs up on a slow reader. */
int report_fetch_text(Client *client, const char *name, json_t *query, Buffer *body);
int report_fetch(Client *client, const char *name, json_t *query, json_t **ret);
int report_print(Client *client, const char *name, json_t *query);

int report_refuse_malformed(const char *name);

/* As the daemon would write it. */
int print_json(json_t *value, bool pretty);
