/* How the calls of kernel.h reach an opener. One of the first three is called once, before any thread starts. */
#pragma once

#include "kernel/message.h"
#include "settings/paths.h"

/* No opener: this process does the work, with what privileges it has. */
void link_in_process(const Paths *paths);
/* The child closes the `inherited_count` descriptors after standard error. */
int link_fork(const Paths *paths, int inherited_count);

/* To a service, which is connected to again whenever it has gone. */
int link_connect(const char *socket_path);

/* A descriptor that polls as readable once a forked opener has died, or -1. */
int link_death_fd(void);

/* Waits for a forked opener to exit. */
void link_close(void);

/* Gives the reply's code, or -KERNEL_UNREACHABLE. */
int link_call(Message *request, Message *reply);
