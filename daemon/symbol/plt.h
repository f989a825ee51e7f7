/* The stubs through which a binary calls other files' functions. No symbol table has them. */
#pragma once

#include "symbol/elf_file.h"
#include "symbol/symbols.h"

typedef void (*PltVisitor)(void *userdata, uint64_t start, uint64_t end, uint64_t name_position);

/* Visits the stubs of each section that has one of the addresses. Knows x86-64 and arm64. */
void plt_walk(const ElfFile *file, const Addresses *wanted, PltVisitor visit, void *userdata);
