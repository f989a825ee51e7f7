/* Gives offsets in images their names. It may wait for files, and one thread at a time uses it. */
#pragma once

#include "symbol/image.h"
#include "symbol/kallsyms.h"

typedef struct Resolver {
    Sources sources;
    Kallsyms kallsyms;
    int64_t kallsyms_read_ns;
} Resolver;

/* The offsets to name, for each image. */
typedef struct Wish {
    Image *image; /* a reference */
    Addresses offsets;
} Wish;

typedef Dict Wishes;

Wishes wishes_make(void);
int wishes_add(Wishes *wishes, Image *image, uint64_t offset);
void wishes_clear(Wishes *wishes);

/* Reads what the images' symbols do not yet tell. A file that fails costs its names alone. */
int resolver_learn(Resolver *resolver, const Wishes *wishes);

/* Lets go of the kernel's symbols once they are old. */
void resolver_trim(Resolver *resolver);
void resolver_clear(Resolver *resolver);

/* The name for an offset that has been learnt, or NULL. It lasts until more is learnt of that image. `ret_inside` gets
 * the distance from the symbol's start. */
const char *resolver_name(Image *image, uint64_t offset, uint64_t *ret_inside);

/* The source lines of some offsets, by address. */
int resolver_find_lines(Resolver *resolver, Image *image, const Addresses *offsets, Symbols *lines);

/* From an offset to the terms of the image's symbols. False for a file that has not been read. */
bool resolver_address(Image *image, uint64_t offset, uint64_t *ret);

/* The first executable segment. Zero but for a file that has been read. */
Segment resolver_first_code(Image *image);

/* The file, open, or NULL. */
Binary *resolver_open(Resolver *resolver, Image *image);
