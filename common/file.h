#pragma once

#include "common/buffer.h"
#include "common/string_list.h"

/* Appends a whole file. -EFBIG if it has more than `limit` bytes. */
int file_read(int directory_fd, const char *path, size_t limit, Buffer *contents);
int file_read_fd(int fd, size_t limit, Buffer *contents);

/* Calls back with each whole line from the file's start on, without its line feed, until the visitor gives false or
 * `limit` bytes are read. Skips lines of 64 KiB or more. */
int file_walk_lines(int fd, size_t limit, bool (*visit)(char *line, size_t length, void *userdata), void *userdata);

/* Reads a small file of sysfs or procfs, without its last line feed. -EFBIG if it does not fit. */
int file_read_line(char *line, size_t size, int directory_fd, const char *path_format, ...) PRINTF(4, 5);

/* Appends a directory's entries, but for those that start with a dot, and sorts the list. */
int file_list(StringList *names, int directory_fd, const char *path_format, ...) PRINTF(3, 4);

/* The lack of memory or descriptors that has failed one of these two on this thread since the last call, or 0. What
 * takes an unreadable file for a missing one must be thrown away then. */
int file_take_shortage(void);
