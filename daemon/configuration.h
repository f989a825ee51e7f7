/* From the files and the callers' changes to a plan. */
#pragma once

#include "plan/plan.h"
#include "settings/changes.h"

typedef struct Configuration {
    Buffer files; /* the administrator's, bundled */
    Changes changes;
    Settings *settings;
    Plan plan;
} Configuration;

/* `sysfs` is NULL for this machine. */
int machine_read(const char *sysfs, Machine **ret);

/* Keeps what was found by trial, since another would disturb the groups that run. */
int machine_reread(const Machine *earlier, Machine **ret);

/* Reads the administrator's files and the daemon's own two drop-ins. Leases are left as they are. */
int configuration_read(Configuration *configuration, const Paths *paths, const Host *host, Error *error);

/* The built-in default, if it applies, and the administrator's files. */
int configuration_base(const Configuration *configuration, const Paths *paths, Document *document);

/* Makes the settings and the plan. Succeeds with the faults in the plan. */
int configuration_resolve(Configuration *configuration, const Paths *paths, const Host *host, const Machine *machine,
                          Strictness strictness, Error *error);

/* Writes the drop-ins that differ from those of `earlier`: both or, as far as it can, neither. */
int configuration_keep(const Configuration *configuration, const Configuration *earlier, const Paths *paths,
                       const Host *host, Error *error);

void configuration_clear(Configuration *configuration);
void configuration_log_faults(const Configuration *configuration);
