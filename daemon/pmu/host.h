/* What this machine calls itself. */
#pragma once

#include "common/base.h"

typedef struct Host {
    char name[65];
    char boot_id[33];
    char cpu_model[128];
    char cpu_vendor[16]; /* intel, amd, arm, or the architecture */
    char cpu_id[64];     /* vendor, family and model */
} Host;

int host_read(Host *host);

/* False if the id is not of Intel, AMD or Arm. */
bool host_set_cpu(Host *host, const char *id);

/* Whether a glob matches the CPU's vendor, model or id. */
bool host_cpu_matches(const Host *host, const char *glob);
