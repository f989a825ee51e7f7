#include "symbol/elf_symbols.h"

#include <lzma.h>

#include "symbol/plt.h"

#define SYMBOL_LIMIT ((size_t)20 * 1000 * 1000)
#define SYMBOLS_A_READ 2048
#define MINI_DEBUG_MAX ((size_t)64 << 20)

/* A candidate's name is the index of its file, these flags, and the string's position there. */
#define NAME_FILE_SHIFT 62
#define NAME_IS_PLT BIT(61)

enum {
    BINARY,
    DEBUG_FILE,
    MINI_DEBUG,
    FILE_COUNT
};

typedef struct Search {
    ElfFile files[FILE_COUNT];
    int mini_debug_fd;
    Matcher matcher;
} Search;

static void search_clear(Search *search) {
    for (size_t i = 0; i < FILE_COUNT; i++)
        elf_file_close(&search->files[i]);
    closep(&search->mini_debug_fd);
    matcher_clear(&search->matcher);
}

static void read_name(void *userdata, uint64_t name, char text[static SYMBOL_NAME_MAX]) {
    const Search *search = userdata;
    elf_file_read_string(&search->files[name >> NAME_FILE_SHIFT], name % NAME_IS_PLT, text, SYMBOL_NAME_MAX - 4);
    text[strcspn(text, "@")] = '\0'; /* its version */
    if (name & NAME_IS_PLT)
        memcpy(text + strlen(text), "@plt", sizeof("@plt"));
}

static void offer_symbol(Search *search, size_t file_index, const GElf_Sym *symbol, uint64_t strings) {
    const ElfFile *file = &search->files[file_index];
    unsigned type = GELF_ST_TYPE(symbol->st_info), binding = GELF_ST_BIND(symbol->st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if ((!is_function && type != STT_OBJECT && type != STT_NOTYPE) || symbol->st_shndx == SHN_UNDEF ||
        symbol->st_shndx >= SHN_LORESERVE || symbol->st_name == 0)
        return;

    uint64_t start = symbol->st_value & ~(uint64_t)(is_function && file->header.e_machine == EM_ARM); /* Thumb */
    Candidate candidate = {
        .start = start,
        .end = start + symbol->st_size,
        .name = (uint64_t)file_index << NAME_FILE_SHIFT | (strings + symbol->st_name) % NAME_IS_PLT,
        .rank = 1 + (symbol->st_size > 0) * 4U + (binding == STB_GLOBAL ? 2 : binding != STB_WEAK),
    };
    /* Hand-written code has symbols without a size. On Arm and RISC-V, local ones such as $x name no code. */
    if (symbol->st_size == 0) {
        GElf_Shdr section;
        if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR) ||
            (!is_function && binding == STB_LOCAL && file->header.e_machine != EM_X86_64))
            return;
        candidate.end = section.sh_addr + section.sh_size;
    }
    if (candidate.end > candidate.start)
        matcher_offer(&search->matcher, &candidate);
}

static bool offer_table(Search *search, size_t file_index, uint32_t type) {
    const ElfFile *file = &search->files[file_index];
    GElf_Shdr table, strings;
    if (!file->elf || !elf_file_section_of_type(file, type, &table) ||
        !elf_file_section(file, table.sh_link, &strings) || (table.sh_flags | strings.sh_flags) & SHF_COMPRESSED)
        return false;

    GElf_Sym symbols[SYMBOLS_A_READ];
    for (size_t first = 0, count;
         first < SYMBOL_LIMIT && (count = elf_file_read_symbols(file, &table, first, SYMBOLS_A_READ, symbols));
         first += count)
        for (size_t i = 0; i < count; i++)
            offer_symbol(search, file_index, &symbols[i], strings.sh_offset);
    return true;
}

/* .gnu_debugdata is an ELF file of the symbols that .dynsym lacks, packed with xz. */
static int unpack_mini_debug(const ElfFile *file) {
    CLEANUP(buffer_clear) Buffer packed = {0}, unpacked = {0};
    GElf_Shdr section;
    if (!elf_file_section_named(file, ".gnu_debugdata", &section) ||
        elf_file_read_section(file, &section, MINI_DEBUG_MAX, &packed) < 0 ||
        !buffer_reserve(&unpacked, MINI_DEBUG_MAX))
        return -ENOENT;
    uint64_t memory_limit = 2 * MINI_DEBUG_MAX;
    size_t taken = 0;
    if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, (const uint8_t *)packed.data, &taken, packed.size,
                                  (uint8_t *)unpacked.data, &unpacked.size, MINI_DEBUG_MAX) != LZMA_OK)
        return -ENOEXEC;
    return memory_file(unpacked.data, unpacked.size);
}

static void open_beside(ElfFile *file, int fd) {
    if (elf_file_open(file, fd) < 0)
        elf_file_close(file);
}

static void offer_plt_entry(void *userdata, uint64_t start, uint64_t end, uint64_t name_position) {
    Search *search = userdata;
    matcher_offer(&search->matcher, &(Candidate){start, end, NAME_IS_PLT | name_position % NAME_IS_PLT, 1});
}

int elf_symbols_find(int fd, int debug_fd, const Addresses *wanted, Symbols *found) {
    CLEANUP(search_clear) Search search = {.mini_debug_fd = -1};
    search.matcher = (Matcher){.wanted = wanted, .read_name = read_name, .userdata = &search};
    int r = elf_file_open(&search.files[BINARY], fd);
    if (r == 0)
        r = matcher_begin(&search.matcher);
    if (r < 0)
        return r;

    open_beside(&search.files[DEBUG_FILE], debug_fd);
    if (!offer_table(&search, DEBUG_FILE, SHT_SYMTAB) && !offer_table(&search, BINARY, SHT_SYMTAB)) {
        offer_table(&search, BINARY, SHT_DYNSYM);
        search.mini_debug_fd = unpack_mini_debug(&search.files[BINARY]);
        open_beside(&search.files[MINI_DEBUG], search.mini_debug_fd);
        offer_table(&search, MINI_DEBUG, SHT_SYMTAB);
    }
    plt_walk(&search.files[BINARY], wanted, offer_plt_entry, &search);
    return matcher_finish(&search.matcher, found);
}
