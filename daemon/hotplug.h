/* The kernel's announcements of CPUs that go or come, and of new modules. */
#pragma once

#include "common/base.h"

/* Gives a descriptor to poll. */
int hotplug_open(void);

enum {
    HOTPLUG_CPU = 1,
    HOTPLUG_MODULE = 2, /* which may bring tracepoints or a PMU */
};

/* Takes what has arrived, and tells what it was, or may have been, about. */
unsigned hotplug_drain(int fd);
