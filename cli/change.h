#pragma once

#include "cli/client.h"

/* Adds the parameters that --for, --save and --force stand for, calls the method, and shows its warnings. Takes
 * `parameters`. `ret` may be NULL. */
int change_call(Client *client, const Options *options, const char *method, json_t *parameters, json_t **ret);

/* The same for a verb that has nothing else to show: with --json it prints the reply. */
int change_run(Client *client, const Options *options, const char *method, json_t *parameters);
