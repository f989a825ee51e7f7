/* The running kernel's symbols of code. The kernel takes tens of milliseconds to list them. */
#pragma once

#include "common/buffer.h"
#include "common/debug_files.h"
#include "symbol/sources.h"
#include "symbol/symbols.h"

typedef struct KernelSymbol {
    uint64_t address;
    const char *name;
    const char *module; /* empty for the kernel itself; "bpf" for a BPF program */
} KernelSymbol;

typedef struct Kallsyms {
    Buffer packed; /* empty where the addresses are hidden */
    uint64_t reach;
} Kallsyms;

#define KALLSYMS_WHOLE UINT64_MAX

/* Stops at the first symbol that is more than `reach` past the symbol `origin`. */
int kallsyms_read(Kallsyms *kallsyms, const Sources *sources, const char *origin, uint64_t reach);
void kallsyms_clear(Kallsyms *kallsyms);

/* `position` starts at 0. False at the end. */
bool kallsyms_next(const Kallsyms *kallsyms, size_t *position, KernelSymbol *symbol);

/* Addresses count from the symbol `origin` of the kernel, or from the first page of a module's code. */
int kallsyms_find(const Kallsyms *kallsyms, const char *module, const char *origin, const Addresses *wanted,
                  Symbols *found);

BuildId kallsyms_build_id(const char *module);
