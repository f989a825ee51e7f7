#include "symbol/sources.h"

int sources_open_path(const char *path) {
    return open_regular(-1, path, true);
}

int sources_open_kallsyms(void) {
    return sources_open_path("/proc/kallsyms");
}
