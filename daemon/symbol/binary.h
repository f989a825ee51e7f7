/* An open file with symbols, once it has been shown to be the one that was mapped. */
#pragma once

#include <stdatomic.h>

#include "symbol/elf_file.h"
#include "symbol/sources.h"

/* Each has a descriptor, and may have one for its debug file. Past half of this, they are named and closed without
 * delay. */
#define OPEN_BINARY_LIMIT 1024

/* Changes when a file is written over in place. */
typedef struct Stamp {
    int64_t modified_ns;
    uint64_t size;
} Stamp;

typedef struct Binary {
    atomic_uint references;
    int fd, debug_fd;
    uint64_t device;
    Stamp stamp;
    ElfFacts facts;
} Binary;

typedef enum BinaryKind {
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_JIT_MAP,
} BinaryKind;

/* All that is known of the file. */
typedef struct Lead {
    BinaryKind kind;
    char path[PATH_MAX];
    BuildId build_id;
    uint64_t generation; /* of the inode, or 0 */
    MappedFile mapping;  /* with no task if none is known to have it mapped */
} Lead;

/* Reads the headers alone, and waits a few seconds at most. */
int binary_open(const Lead *lead, const Sources *sources, Binary **ret);
Binary *binary_ref(Binary *binary);
Binary *binary_unref(Binary *binary);
DEFINE_CLEANUP(Binary *, binary_unref)

/* These two ask no filesystem, only what the kernel has cached. */
bool binary_is_overwritten(const Binary *binary);
bool binary_is_unlinked(const Binary *binary);

/* Whether what was read of it can be trusted: a file that was only touched keeps its build id. */
bool binary_is_intact(const Binary *binary);

/* How many are open. */
size_t binary_count(void);

static inline bool stamp_equal(Stamp a, Stamp b) {
    return a.modified_ns == b.modified_ns && a.size == b.size;
}
