/* An ELF file that may be hostile, or change while it is read. libelf reads its headers, and no section is ever
 * mapped or loaded whole. */
#pragma once

#include <gelf.h>

#include "common/buffer.h"
#include "common/debug_files.h"

#define SEGMENT_LIMIT 16

typedef struct Segment {
    uint64_t offset, address, file_size, memory_size;
    bool executable;
} Segment;

/* What is kept of a file after it is closed. */
typedef struct ElfFacts {
    BuildId build_id;
    size_t segment_count;
    Segment segments[SEGMENT_LIMIT];
} ElfFacts;

typedef struct ElfFile {
    int fd; /* borrowed */
    Elf *elf;
    GElf_Ehdr header;
    Buffer section_names;
} ElfFile;

int elf_file_open(ElfFile *file, int fd);
void elf_file_close(ElfFile *file);

void elf_file_facts(const ElfFile *file, ElfFacts *facts);

/* False if there is no such section with contents. */
bool elf_file_section(const ElfFile *file, size_t index, GElf_Shdr *section);
bool elf_file_section_named(const ElfFile *file, const char *name, GElf_Shdr *section);
bool elf_file_section_of_type(const ElfFile *file, uint32_t type, GElf_Shdr *section);

/* Appends a section of up to `limit` bytes. */
int elf_file_read_section(const ElfFile *file, const GElf_Shdr *section, size_t limit, Buffer *out);

/* Reads up to `count` entries of a table from `first` on, in the file's class and this machine's byte order. Gives
 * how many. */
size_t elf_file_read_entries(const ElfFile *file, const GElf_Shdr *section, Elf_Type type, size_t first, size_t count,
                             void *entries);

/* The same for symbols, of either class. */
size_t elf_file_read_symbols(const ElfFile *file, const GElf_Shdr *table, size_t first, size_t count,
                             GElf_Sym *symbols);

/* Reads a string at a position in the file, cut to fit. */
void elf_file_read_string(const ElfFile *file, uint64_t position, char *text, size_t size);

/* Gives an empty name if there is no .gnu_debuglink. */
void elf_file_debug_link(const ElfFile *file, char name[static NAME_MAX + 1], uint32_t *checksum);

/* The address in the file's own terms of an offset in it. */
bool elf_facts_address(const ElfFacts *facts, uint64_t offset, uint64_t *ret);

/* A descriptor of a new file in memory. */
int memory_file(const void *bytes, size_t size);
