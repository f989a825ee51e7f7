/* Build ids, and where the separate debug file of a binary may be. */
#pragma once

#include <limits.h>

#include "common/base.h"

#define BUILD_ID_MAX 20 /* all that the kernel and perf keep of one */
#define DEBUG_PLACE_COUNT 4

typedef struct BuildId {
    uint8_t bytes[BUILD_ID_MAX]; /* padded with zeros */
    uint32_t size;               /* 0 for none */
} BuildId;

typedef struct BuildIdText {
    char text[2 * BUILD_ID_MAX + 1];
} BuildIdText;

BuildId build_id_make(const void *bytes, size_t size);
BuildIdText build_id_format(const BuildId *id);

/* The id among ELF notes of this machine's byte order. */
BuildId build_id_of_notes(const void *notes, size_t size);

/* Old recordings pad every id to 20 bytes, so sizes are not compared. False if there is none. */
bool build_id_equal(const BuildId *a, const BuildId *b);

/* Writes one of the DEBUG_PLACE_COUNT paths. False if that one needs an id or a link which the binary lacks. */
bool debug_file_path(char path[static PATH_MAX], unsigned place, const char *binary, const BuildId *id,
                     const char *link);

/* Opens a path for reading if it is a regular file, and never a device or a FIFO. With `root_fd` not below 0, no link
 * leads out of that directory. */
int open_regular(int root_fd, const char *path, bool follow);
