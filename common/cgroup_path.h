/* What the path of a cgroup tells. */
#pragma once

#include "common/base.h"

/* Each is empty where the path does not hold it. */
typedef struct CgroupNames {
    char unit[256]; /* the innermost service or scope, as systemctl spells it */
    char pod_uid[37];
    char container_id[65];
} CgroupNames;

void cgroup_path_names(const char *path, CgroupNames *names);

/* Whether `path` is `ancestor` or lies below it. */
bool cgroup_path_within(const char *path, const char *ancestor);
