#pragma once

#include "common/base.h"

/* For a step whose failure would end the daemon or lose what was measured. If `error` is a lack of memory, waits a
 * moment and gives true, for up to a second in all. */
static inline bool shortage_waited_out(int error, unsigned *waits) {
    if ((error != -ENOMEM && error != -ENOBUFS) || ++*waits > 100)
        return false;
    usleep(10000);
    return true;
}

/* Repeats a call that gives a negative errno for so long, and gives its last result. */
#define INSIST(call)                                                              \
    __extension__({                                                               \
        int insisted;                                                             \
        for (unsigned waits = 0; shortage_waited_out(insisted = (call), &waits);) \
            continue;                                                             \
        insisted;                                                                 \
    })
