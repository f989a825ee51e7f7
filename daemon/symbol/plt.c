/* A stub jumps through a slot of the offset table, and that slot's relocation names the function. The order of the
 * stubs differs between linkers, so each one's instructions are read. */
#include "symbol/plt.h"

#include "common/dict.h"

#define SECTION_MAX ((size_t)16 << 20)
#define RELOCATION_LIMIT ((size_t)4 << 20)
#define ENTRIES_A_READ 1024

typedef struct Stub {
    uint64_t slot;
    uint64_t start, end;
} Stub;

/* Each gives the slot of the stub that has its jump at `code`, or 0. */
static uint64_t slot_on_x86(const uint8_t *code, size_t size, uint64_t address) {
    const uint8_t *jump = memmem(code, MIN(size, 8), "\xff\x25", 2); /* jmp *offset(%rip) */
    int32_t offset;
    if (!jump || (size_t)(jump + 6 - code) > size)
        return 0;
    memcpy(&offset, jump + 2, sizeof(offset));
    return address + (uint64_t)(jump + 6 - code) + (uint64_t)(int64_t)offset;
}

static uint64_t slot_on_arm(const uint8_t *code, size_t size, uint64_t address) {
    uint32_t words[2] = {0};
    memcpy(words, code, MIN(size, sizeof(words)));
    /* adrp x16, page; ldr x17, [x16, offset] */
    if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);
    pages -= pages >> 20 << 21;
    return (address & ~(uint64_t)0xfff) + (uint64_t)(pages * 4096) + (uint64_t)(words[1] >> 10 & 0xfff) * 8;
}

static void find_stubs(const ElfFile *file, const char *name, const Addresses *wanted, Dict *stubs) {
    CLEANUP(buffer_clear) Buffer code = {0};
    GElf_Shdr section;
    if (!elf_file_section_named(file, name, &section) ||
        addresses_first_from(wanted, section.sh_addr) ==
            addresses_first_from(wanted, section.sh_addr + section.sh_size) ||
        elf_file_read_section(file, &section, SECTION_MAX, &code) < 0)
        return;

    bool is_x86 = file->header.e_machine == EM_X86_64;
    size_t size = is_x86 && section.sh_entsize == 8 ? 8 : 16;
    for (size_t at = 0; at < code.size; at += is_x86 ? size : 4) {
        uint64_t start = section.sh_addr + at;
        uint64_t slot = (is_x86 ? slot_on_x86 : slot_on_arm)((const uint8_t *)code.data + at, code.size - at, start);
        Stub *stub = slot ? dict_get(stubs, &slot) : NULL;
        if (stub)
            *stub = (Stub){slot, start, start + size};
    }
}

static void name_stubs(const ElfFile *file, const char *name, Dict *stubs, PltVisitor visit, void *userdata) {
    GElf_Shdr section, table, strings;
    if (stubs->count == 0 || !elf_file_section_named(file, name, &section) ||
        !elf_file_section(file, section.sh_link, &table) || !elf_file_section(file, table.sh_link, &strings))
        return;

    Elf64_Rela entries[ENTRIES_A_READ];
    for (size_t first = 0, count;
         first < RELOCATION_LIMIT &&
         (count = elf_file_read_entries(file, &section, ELF_T_RELA, first, ENTRIES_A_READ, entries));
         first += count)
        for (const Elf64_Rela *entry = entries; entry < entries + count; entry++) {
            const Stub *stub = ELF64_R_SYM(entry->r_info) ? dict_find(stubs, &entry->r_offset) : NULL;
            GElf_Sym symbol;
            if (stub && elf_file_read_symbols(file, &table, ELF64_R_SYM(entry->r_info), 1, &symbol) == 1)
                visit(userdata, stub->start, stub->end, strings.sh_offset + symbol.st_name);
        }
}

void plt_walk(const ElfFile *file, const Addresses *wanted, PltVisitor visit, void *userdata) {
    if (file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_AARCH64))
        return;
    CLEANUP(dict_clear) Dict stubs = DICT_OF(Stub, start);
    find_stubs(file, ".plt", wanted, &stubs);
    find_stubs(file, ".plt.sec", wanted, &stubs);
    name_stubs(file, ".rela.plt", &stubs, visit, userdata);
    dict_clear(&stubs);
    find_stubs(file, ".plt.got", wanted, &stubs);
    name_stubs(file, ".rela.dyn", &stubs, visit, userdata);
}
