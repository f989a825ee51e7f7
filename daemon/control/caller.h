/* Who calls, and what they may do. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

typedef enum Access {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_CHANGE,
} Access;

typedef struct Caller {
    uid_t uid;
    pid_t pid;
    Access access;
} Caller;

/* `owner` is the user who started the daemon. */
Access access_for(uid_t uid, const gid_t *groups, size_t group_count, uid_t owner);

int caller_of_socket(int fd, uid_t owner, Caller *ret);
