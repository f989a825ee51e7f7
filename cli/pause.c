/* The verbs that lend the PMU. */
#include <poll.h>

#include "cli/change.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/verbs.h"

static int pause_for_command(Client *client, const Options *options) {
    if (!options->after_dashes[0])
        return COMPLAIN(EXIT_USAGE, "a command must follow \"--\"");
    int r = change_call(client, options, "Pause", json_pack("{sb}", "hold", true), NULL);
    if (r != EXIT_OK)
        return r;

    r = command_run(options->after_dashes);
    if (poll(&(struct pollfd){.fd = client->fd, .events = POLLRDHUP}, 1, 0) > 0)
        complain("warning: the daemon closed the connection, so the pause ended before the command");
    client_release(client);
    return r;
}

int verb_pause(Client *client, const Options *options) {
    if (options->after_dashes)
        return pause_for_command(client, options);
    int r = change_run(client, options, "Pause", json_object());
    if (r == EXIT_OK && !option_given(options, OPTION_FOR))
        complain("nothing is counted until \"perfstatctl resume\"");
    return r;
}

int verb_resume(Client *client, const Options *options) {
    return change_run(client, options, "Resume", json_object());
}
