/* The process that keeps the capabilities. It trusts nothing that it is sent. */
#pragma once

#include "kernel/message.h"
#include "settings/paths.h"

void opener_answer(const Paths *paths, Message *request, Message *reply);

/* Sheds what it can, and answers until the other end closes. */
int opener_serve(const Paths *paths, int socket);
