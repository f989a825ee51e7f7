/* Work that a filesystem may hold up for ever. It runs on a thread that can be left behind. */
#pragma once

#include "common/base.h"

typedef struct Errand {
    int (*work)(void *job);
    void (*discard)(void *job);
    void *job;
    uint64_t subject; /* a device, say. While an errand with this subject is overdue, no other starts. */
    int64_t patience_ns;
} Errand;

/* Gives the work's result, which must not be -ETIME. With -ETIME the job is no longer the caller's: it is discarded,
 * at once or when its work ends. */
int errand_run(Errand errand);

/* A close can wait for its filesystem too. */
void errand_close(int fd, uint64_t subject);
