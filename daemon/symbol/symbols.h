/* The part of a symbol table that has been asked for. A table is read once for a batch of addresses and not kept, so
 * memory depends on the samples and not on the binary. */
#pragma once

#include "common/vector.h"

#define SYMBOL_NAME_MAX 2048

/* Addresses that have one answer. */
typedef struct Symbol {
    uint64_t start, end;
    char *name; /* printable; NULL where there is no symbol */
} Symbol;

typedef VECTOR(Symbol) Symbols; /* in rising order */
typedef VECTOR(uint64_t) Addresses;

const Symbol *symbols_find(const Symbols *symbols, uint64_t address);

/* Takes the names out of `more`. Gives how many bytes it added. */
size_t symbols_merge(Symbols *symbols, Symbols *more);
void symbols_clear(Symbols *symbols);

void addresses_sort_unique(Addresses *addresses);
size_t addresses_first_from(const Addresses *addresses, uint64_t address);
void addresses_clear(Addresses *addresses);

typedef struct Candidate {
    uint64_t start, end; /* or where the next one starts */
    uint64_t name;       /* for the matcher's `read_name` */
    uint32_t rank;       /* above 0; the highest of those with one start wins */
} Candidate;

typedef struct Match {
    Candidate best;      /* of those that start after the address before, and not after this one */
    uint64_t next_start; /* the lowest after this address, up to the next one */
} Match;

/* Finds the symbols of some addresses among candidates that come in any order. */
typedef struct Matcher {
    const Addresses *wanted; /* sorted */
    Match *matches;
    void (*read_name)(void *userdata, uint64_t name, char text[static SYMBOL_NAME_MAX]);
    void *userdata;
} Matcher;

/* Once `wanted` and `read_name` are set. */
int matcher_begin(Matcher *matcher);
void matcher_offer(Matcher *matcher, const Candidate *candidate);
int matcher_finish(Matcher *matcher, Symbols *found);
void matcher_clear(Matcher *matcher);
