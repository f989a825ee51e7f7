/* Varlink's messages: from a call to the table of methods, and from their results to replies. */
#pragma once

#include "control/methods.h"

/* Answers one message. The call has its controls, caller and holder set. Its method stays set while more replies
 * follow. Gives false if the connection is to be closed after `out`. */
bool varlink_answer(Call *call, const char *message, size_t size, Buffer *out);

/* Appends the next reply, if there is one yet. */
void varlink_continue(Call *call, Buffer *out);

/* An error of call_run()'s kind. */
void varlink_fail(int code, const char *message, Buffer *out);
