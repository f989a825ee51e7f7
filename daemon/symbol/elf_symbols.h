#pragma once

#include "symbol/symbols.h"

/* Looks in the symbol tables of a binary, of its MiniDebugInfo and of its debug file, which may be -1, and among its
 * PLT entries. */
int elf_symbols_find(int fd, int debug_fd, const Addresses *wanted, Symbols *found);
