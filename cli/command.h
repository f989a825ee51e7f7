#pragma once

/* Runs a command to its end, passes signals on to it, and gives its exit status as a shell would. The signals stay
 * blocked afterwards, so that a late one cannot replace that status. */
int command_run(char **command);
