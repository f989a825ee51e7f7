#include "usage.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/file.h"

static int64_t resident_bytes(void) {
    char line[128];
    const char *second =
        file_read_line(line, sizeof(line), AT_FDCWD, "/proc/self/statm") == 0 ? strchr(line, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : -1;
}

static int64_t descriptor_count(void) {
    /* Since Linux 6.2 the directory's size is the count, which spares listing thousands. */
    struct stat directory;
    if (stat("/proc/self/fd", &directory) == 0 && directory.st_size > 0)
        return directory.st_size;
    CLEANUP(string_list_clear) StringList names = {0};
    return file_list(&names, AT_FDCWD, "/proc/self/fd") < 0 ? -1 : (int64_t)names.count - 1;
}

Usage usage_measure(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Usage usage;
    static int64_t expires_at;

    LOCKED(&lock);
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now >= expires_at) {
        usage = (Usage){.resident_bytes = resident_bytes(), .descriptors = descriptor_count()};
        expires_at = now + 5 * NS_PER_SECOND;
    }
    usage.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return usage;
}
