/* A probe's filter as a table, which the BPF program walks. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define FILTER_TEST_LIMIT 32
#define COMM_BYTES 16

typedef enum FieldSource {
    SOURCE_NUMBER,       /* in the record */
    SOURCE_TEXT,         /* in the record */
    SOURCE_LOCATED_TEXT, /* the record has its offset and its length */
    SOURCE_POINTED_TEXT,
    SOURCE_COMM,
    SOURCE_CPU,
    SOURCE_TID,
} FieldSource;

typedef struct FieldAccess {
    __u16 source, offset, size, is_signed;
} FieldAccess;

/* The outcomes of a comparison for which a test holds, or one of the two other kinds of test. */
enum {
    HOLDS_IF_LESS = 1,
    HOLDS_IF_EQUAL = 2,
    HOLDS_IF_GREATER = 4,
    HOLDS_IF_ANY_BIT = 8,
    HOLDS_IF_GLOB = 16,
};

/* Where a test leads, if not to a later one. */
enum {
    FILTER_ACCEPT = FILTER_TEST_LIMIT,
    FILTER_REJECT,
};

/* An automaton. Bit N of a state says that N letters of the pattern have been matched. */
typedef struct CommGlob {
    __u16 steps[256]; /* for each byte, the bits that it may lead to */
    __u16 stars;      /* the bits that outlast any byte */
    __u16 end;
} CommGlob;

typedef struct FilterTest {
    __u64 operand;
    FieldAccess field;
    __u32 holds, if_true, if_false;
    CommGlob glob;
} FilterTest;

typedef struct FilterTable {
    __u64 count;
    FilterTest tests[FILTER_TEST_LIMIT];
} FilterTable;
