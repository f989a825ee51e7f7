#include "common/cgroup_path.h"

#include <ctype.h>

#include "common/text.h"

#define HEXADECIMAL "0123456789abcdef"

static bool is_unit(const char *name) {
    static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < ELEMENTS(suffixes); i++)
        if (text_ends_with(name, suffixes[i]))
            return true;
    return false;
}

/* systemd puts "_" before a name that could be taken for one of the kernel's files, and writes some bytes as \xNN. */
static void take_unit(const char *name, char *unit) {
    for (name += name[0] == '_'; *name; unit++) {
        bool escaped = text_after(name, "\\x") && isxdigit((unsigned char)name[2]) && isxdigit((unsigned char)name[3]);
        *unit = (char)(escaped ? strtol((char[]){name[2], name[3], '\0'}, NULL, 16) : *name);
        name += escaped ? 4 : 1;
    }
    *unit = '\0';
}

/* "pod1234abcd-..." or "kubepods-burstable-pod1234abcd_....slice". A static pod's has 32 digits and no dash. */
static void take_pod(const char *name, CgroupNames *names) {
    for (const char *at = name; (at = strstr(at, "pod")); at++) {
        size_t length = strspn(at + 3, HEXADECIMAL "-_");
        if (length != 36 && length != 32)
            continue;
        TEXT_FORMAT(names->pod_uid, "%.*s", (int)length, at + 3);
        for (char *mark; (mark = strchr(names->pod_uid, '_'));)
            *mark = '-';
    }
}

static void take_container(const char *name, CgroupNames *names) {
    for (size_t length; *name; name += length + (name[length] != '\0'))
        if ((length = strspn(name, HEXADECIMAL)) == 64)
            TEXT_FORMAT(names->container_id, "%.64s", name);
}

void cgroup_path_names(const char *path, CgroupNames *names) {
    names->unit[0] = names->pod_uid[0] = names->container_id[0] = '\0';
    for (size_t length; *path; path += length + (path[length] == '/')) {
        char name[sizeof(names->unit)];
        length = strcspn(path, "/");
        TEXT_FORMAT(name, "%.*s", (int)MIN(length, sizeof(name)), path);
        if (is_unit(name))
            take_unit(name, names->unit);
        take_pod(name, names);
        take_container(name, names);
    }
    text_make_printable(names->unit);
}

bool cgroup_path_within(const char *path, const char *ancestor) {
    size_t length = strlen(ancestor);
    while (length > 0 && ancestor[length - 1] == '/')
        length--;
    return strncmp(path, ancestor, length) == 0 && (path[length] == '/' || path[length] == '\0');
}
