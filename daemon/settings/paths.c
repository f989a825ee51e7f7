#include "settings/paths.h"

#include <libgen.h>

#include "common/text.h"

#define SYSTEM_FILE "/etc/perfstatd/perfstatd.conf"
#define STATE_DIRECTORY "/var/lib/perfstatd"

static void set_identity(Paths *paths) {
    char directory[PATH_MAX], resolved[PATH_MAX];
    const char *slash = strrchr(paths->configuration, '/');
    TEXT_COPY(directory, paths->configuration);
    if (paths->system || !realpath(dirname(directory), resolved))
        TEXT_COPY(paths->identity, paths->configuration);
    else
        TEXT_FORMAT(paths->identity, "%s/%s", resolved, slash ? slash + 1 : paths->configuration);
}

int paths_init(Paths *paths, const char *configuration, const char *socket, Error *error) {
    paths->system = !configuration;
    paths->configuration = configuration ? configuration : SYSTEM_FILE;
    paths->socket = socket ? socket : DEFAULT_SOCKET;
    set_identity(paths);

    bool fits = TEXT_FORMAT(paths->own[OWN_RUNTIME], "%s.conf", paths->socket);
    fits &= configuration ? TEXT_FORMAT(paths->own[OWN_SAVED], "%s.d/" SAVED_NAME, configuration)
                          : TEXT_COPY(paths->own[OWN_SAVED], STATE_DIRECTORY "/" SAVED_NAME);
    fits &= configuration || socket ? TEXT_FORMAT(paths->own[OWN_TOKEN], "%s.token", paths->socket)
                                    : TEXT_COPY(paths->own[OWN_TOKEN], STATE_DIRECTORY "/token");
    if (!fits)
        return FAIL(error, -EINVAL, "a path is too long");
    if (streq(paths->own[OWN_RUNTIME], paths->configuration))
        return FAIL(error, -EINVAL,
                    "runtime changes are kept in the socket's path with .conf added, which is the configuration file; "
                    "name the socket otherwise");
    return 0;
}
