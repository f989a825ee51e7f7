#include "symbol/lines.h"

#include <elfutils/libdw.h>
#include <stdio.h>

#include "common/text.h"

/* libdw reads and unpacks every section of debug information whole. */
#define DEBUG_BYTES_MAX ((uint64_t)192 << 20)

DEFINE_CLEANUP(Dwarf *, dwarf_end)

static bool fits_in_memory(const ElfFile *file) {
    uint64_t bytes = 0;
    GElf_Shdr section;
    for (size_t i = 1; i < file->header.e_shnum; i++) {
        const char *name = elf_file_section(file, i, &section) && section.sh_name < file->section_names.size
                               ? file->section_names.data + section.sh_name
                               : "";
        union {
            Elf32_Chdr narrow;
            Elf64_Chdr wide;
        } packed = {0};
        if (text_after(name, ".zdebug"))
            return false;
        if (!strstr(name, "debug"))
            continue;
        if (section.sh_flags & SHF_COMPRESSED)
            elf_file_read_entries(file, &section, ELF_T_CHDR, 0, 1, &packed);
        bytes += MIN(section.sh_size, DEBUG_BYTES_MAX) +
                 MIN(file->header.e_ident[EI_CLASS] == ELFCLASS32 ? packed.narrow.ch_size : packed.wide.ch_size,
                     DEBUG_BYTES_MAX);
    }
    return bytes < DEBUG_BYTES_MAX;
}

static void name_line(Dwarf_Die *unit, Symbol *symbol) {
    Dwarf_Line *line = dwarf_getsrc_die(unit, symbol->start);
    const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number = 0;
    if (symbol->name || !path || dwarf_lineno(line, &number) != 0 || number <= 0)
        return;
    if (asprintf(&symbol->name, "%.1000s:%d", path, number) < 0)
        symbol->name = NULL;
    else
        text_make_printable(symbol->name);
}

int lines_find(const Binary *binary, const Addresses *wanted, Symbols *found) {
    CLEANUP(elf_file_close) ElfFile file = {0};
    if (elf_file_open(&file, binary->debug_fd >= 0 ? binary->debug_fd : binary->fd) < 0 || !fits_in_memory(&file))
        return 0;
    CLEANUP(dwarf_endp) Dwarf *dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
    VECTOR_FOREACH(address, *wanted)
        if (!VECTOR_PUSH(*found, (Symbol){*address, *address + 1, NULL}))
            return -ENOMEM;

    /* Unit by unit, since clang writes no index of addresses. */
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t position = 0; (position = dwarf_ranges(&unit, position, &base, &start, &end)) > 0;)
            for (size_t i = addresses_first_from(wanted, start);
                 start > 0 && i < wanted->count && wanted->items[i] < end; i++)
                name_line(&unit, &found->items[i]);
    }
    return 0;
}
