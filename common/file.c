#include "common/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

DEFINE_CLEANUP(DIR *, closedir)

static _Thread_local int shortage;

static int failure(void) {
    int r = negative_errno();
    if (r == -ENOMEM || r == -EMFILE || r == -ENFILE)
        shortage = r;
    return r;
}

int file_take_shortage(void) {
    int taken = shortage;
    shortage = 0;
    return taken;
}

int file_read(int directory_fd, const char *path, size_t limit, Buffer *contents) {
    CLEANUP(closep) int fd = openat(directory_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? negative_errno() : file_read_fd(fd, limit, contents);
}

int file_read_fd(int fd, size_t limit, Buffer *contents) {
    for (size_t total = 0; total <= limit;) {
        char *end = buffer_reserve(contents, 4096);
        if (!end)
            return -ENOMEM;
        ssize_t size = read(fd, end, contents->capacity - contents->size - 1);
        if (size <= 0)
            return size < 0 ? negative_errno() : 0;
        contents->size += (size_t)size;
        total += (size_t)size;
    }
    return -EFBIG;
}

int file_walk_lines(int fd, size_t limit, bool (*visit)(char *line, size_t length, void *userdata), void *userdata) {
    char text[64 * 1024];
    bool skipping = false;
    for (size_t position = 0, kept = 0; position < limit;) {
        ssize_t got = pread(fd, text + kept, sizeof(text) - kept, (off_t)position);
        if (got <= 0)
            return got < 0 ? negative_errno() : 0;
        position += (size_t)got;

        char *line = text, *end = text + kept + got;
        for (char *feed; (feed = memchr(line, '\n', (size_t)(end - line))); line = feed + 1, skipping = false) {
            *feed = '\0';
            if (!skipping && !visit(line, (size_t)(feed - line), userdata))
                return 0;
        }
        skipping |= (size_t)(end - line) == sizeof(text);
        kept = skipping ? 0 : (size_t)(end - line);
        memmove(text, line, kept);
    }
    return 0;
}

static PRINTF(3, 0) int open_formatted(int directory_fd, int flags, const char *format, va_list arguments) {
    char path[PATH_MAX];
    if (vsnprintf(path, sizeof(path), format, arguments) >= (int)sizeof(path))
        return -ENAMETOOLONG;
    int fd = openat(directory_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);
    return fd < 0 ? failure() : fd;
}

int file_read_line(char *line, size_t size, int directory_fd, const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    CLEANUP(closep) int fd = open_formatted(directory_fd, 0, path_format, arguments);
    va_end(arguments);

    line[0] = '\0';
    if (fd < 0)
        return fd;
    ssize_t length = read(fd, line, size);
    if (length < 0 || (size_t)length == size) {
        line[0] = '\0';
        return length < 0 ? failure() : -EFBIG;
    }
    line[length - (length > 0 && line[length - 1] == '\n')] = '\0';
    return 0;
}

int file_list(StringList *names, int directory_fd, const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    CLEANUP(closep) int fd = open_formatted(directory_fd, O_DIRECTORY, path_format, arguments);
    va_end(arguments);
    if (fd < 0)
        return fd;

    CLEANUP(closedirp) DIR *directory = fdopendir(fd);
    if (!directory)
        return failure();
    take_fd(&fd);

    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.' && string_list_add(names, entry->d_name) < 0)
            return -ENOMEM;
    string_list_sort(names);
    return 0;
}
