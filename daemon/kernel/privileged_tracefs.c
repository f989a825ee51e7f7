#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/thread.h"
#include "kernel/privileged.h"

#define TRACEFS "/sys/kernel/tracing"
#define FORMAT_BYTES_MAX ((size_t)1 << 20)

static int open_directory(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? negative_errno() : fd;
}

/* Runs in a thread of its own, whose mount namespace ends with it. The descriptor outlives both. No mount option is
 * given, since tracefs would apply it to every other mount too. */
static void *mount_privately(void *result) {
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("tracefs", TRACEFS, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        *(int *)result = negative_errno();
    else
        *(int *)result = open_directory(TRACEFS "/events");
    return NULL;
}

/* Gives a descriptor of events/ that stays open. */
static int events_directory(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int fd = -1;

    LOCKED(&lock);
    if (fd >= 0)
        return fd;
    fd = open_directory(TRACEFS "/events");
    if (fd == -ENOENT) {
        pthread_t thread;
        int r = thread_start(&thread, "tracefs", mount_privately, &fd);
        if (r < 0)
            return r;
        pthread_join(thread, NULL);
    }
    return fd == -ENOENT ? -ENODEV : fd;
}

static int read_file_of(const char *name, const char *file, Buffer *text) {
    const char *colon = strchr(name, ':');
    char path[PATH_MAX];
    if (!colon || colon == name || strpbrk(name, "/.") ||
        !TEXT_FORMAT(path, "%.*s/%s/%s", (int)(colon - name), name, colon + 1, file))
        return -ENOENT;
    int events_fd = events_directory();
    int r = events_fd < 0 ? events_fd : file_read(events_fd, path, FORMAT_BYTES_MAX, text);
    return r == -ENOTDIR || r == -ENAMETOOLONG ? -ENOENT : r;
}

int privileged_find_tracepoint(const char *name, uint64_t *ret_id) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = read_file_of(name, "id", &text);
    return r < 0 ? r : buffer_text(&text) ? parse_number(text_trim(text.data), ret_id) : -ENOMEM;
}

int privileged_read_tracepoint(const char *name, Buffer *format) {
    return read_file_of(name, "format", format);
}

int privileged_list_tracepoints(StringList *names) {
    CLEANUP(string_list_clear) StringList subsystems = {0};
    int events_fd = events_directory();
    int r = events_fd < 0 ? events_fd : file_list(&subsystems, events_fd, ".");
    if (r < 0)
        return r;

    VECTOR_FOREACH(subsystem, subsystems) {
        if (streq(*subsystem, "ftrace"))
            continue; /* the tracer's own records */
        CLEANUP(string_list_clear) StringList events = {0};
        r = file_list(&events, events_fd, "%s", *subsystem);
        if (r < 0 && r != -ENOTDIR && r != -ENOENT)
            return r;
        VECTOR_FOREACH(event, events)
            if (!streq(*event, "enable") && !streq(*event, "filter") &&
                string_list_addf(names, "%s:%s", *subsystem, *event) < 0)
                return -ENOMEM;
    }
    return 0;
}
