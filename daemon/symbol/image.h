/* Something that is mapped: a file, the kernel, a module, or a process's anonymous memory. A sample's address becomes
 * an image and an offset at once, and gets its name only when somebody asks. */
#pragma once

#include "common/dict.h"
#include "common/thread.h"
#include "symbol/binary.h"
#include "symbol/symbols.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define ANONYMOUS_NAME "[anon]"

typedef enum ImageKind {
    IMAGE_UNKNOWN, /* only its name may be shown */
    IMAGE_FILE,
    IMAGE_VDSO,
    IMAGE_JIT,
    IMAGE_KERNEL,
    IMAGE_MODULE,
    IMAGE_BPF,
    IMAGE_DATA, /* has no symbols, and is never opened */
} ImageKind;

/* An image's index, whether this is where a call returns to, and an offset. */
typedef uint64_t Location;

#define LOCATION_OFFSET_BITS 43
#define LOCATION_OFFSET_MASK (BIT(LOCATION_OFFSET_BITS) - 1)
#define LOCATION_RETURNS BIT(LOCATION_OFFSET_BITS)
#define IMAGE_LIMIT ((size_t)1 << 20)

/* Indexes that always stand for addresses in no known mapping. */
enum {
    UNKNOWN_USER_IMAGE,
    UNKNOWN_KERNEL_IMAGE,
    UNKNOWN_GUEST_IMAGE,
    FIXED_IMAGE_COUNT
};

static inline Location location_make(uint32_t image, uint64_t offset) {
    return (uint64_t)image << (LOCATION_OFFSET_BITS + 1) | (offset & LOCATION_OFFSET_MASK);
}

static inline uint32_t location_image(Location location) {
    return (uint32_t)(location >> (LOCATION_OFFSET_BITS + 1));
}

/* What tells one image from another, beside its path. */
typedef struct ImageKey {
    uint64_t kind;
    uint64_t device, inode, generation; /* for anonymous memory: none, the process, and when that began */
    uint64_t base;                      /* what is added to an offset: addresses are wider than offsets */
    BuildId build_id;
} ImageKey;

typedef struct Image {
    atomic_uint references;
    ImageKey key;
    char *path;       /* for the kernel, the symbol that offsets count from; for BPF, the program's name */
    char *shown_path; /* printable */
    const char *name; /* the end of that */
    int64_t first_seen_ns;

    pthread_mutex_t lock; /* guards the next four */
    Binary *binary;
    Stamp stamp;
    ElfFacts *facts; /* set once */
    int64_t used_ns; /* on CLOCK_BOOTTIME, to a minute */

    /* The resolver's. */
    Symbols symbols;
    size_t symbol_bytes;
    int64_t next_search_ns;
    bool is_overdue; /* its filesystem did not answer, so names are still to be read */
} Image;

typedef struct Images {
    VECTOR(Image *) list; /* with holes */
    VECTOR(uint32_t) holes;
    Dict by_key;
} Images;

int images_init(Images *images);
void images_clear(Images *images);

static inline size_t images_count(const Images *images) {
    return images->list.count - images->holes.count;
}

/* Gives an index. Past the limit, or without memory, it is that of unknown addresses. */
uint32_t images_get(Images *images, const ImageKey *key, const char *path);

/* Makes a new image for the same key, since the file has been written over. */
uint32_t images_supersede(Images *images, uint32_t index);

/* Drops those whose byte in `used` is 0. */
void images_retain(Images *images, const uint8_t *used);

Image *image_ref(Image *image);
Image *image_unref(Image *image);

void image_make_lead(Image *image, Lead *lead);

/* Gives a reference, or NULL. */
Binary *image_binary(Image *image);

/* False if the file is not as it was when the image had its first samples. */
bool image_accept(Image *image, const Binary *binary);

/* The build id that the recording gave, or else the file. */
BuildId image_build_id(Image *image);
