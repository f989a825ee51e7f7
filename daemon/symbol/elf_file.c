#include "symbol/elf_file.h"

#include <pthread.h>
#include <sys/mman.h>

#include "common/text.h"

#define SECTION_NAMES_MAX ((size_t)4 << 20)
#define NOTES_MAX ((size_t)64 << 10)

static void start_libelf(void) {
    elf_version(EV_CURRENT);
}

/* Counts past 16 bits are kept in the first section, and libelf would allocate for any that it finds there. */
static bool has_extended_counts(int fd) {
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header = {0};
    if (pread(fd, &header, sizeof(header), 0) < 0)
        return true;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
        return (header.narrow.e_shnum == 0 && header.narrow.e_shoff != 0) || header.narrow.e_phnum == PN_XNUM;
    return (header.wide.e_shnum == 0 && header.wide.e_shoff != 0) || header.wide.e_phnum == PN_XNUM;
}

int elf_file_open(ElfFile *file, int fd) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    *file = (ElfFile){.fd = fd, .elf = fd < 0 || has_extended_counts(fd) ? NULL : elf_begin(fd, ELF_C_READ, NULL)};
    if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
        return -ENOEXEC;

    GElf_Shdr names;
    if (elf_file_section(file, file->header.e_shstrndx, &names))
        (void)elf_file_read_section(file, &names, SECTION_NAMES_MAX, &file->section_names);
    return buffer_text(&file->section_names) ? 0 : -ENOMEM;
}

void elf_file_close(ElfFile *file) {
    elf_end(TAKE(file->elf));
    buffer_clear(&file->section_names);
}

bool elf_file_section(const ElfFile *file, size_t index, GElf_Shdr *section) {
    return gelf_getshdr(elf_getscn(file->elf, index), section) && section->sh_type != SHT_NOBITS &&
           section->sh_size > 0;
}

bool elf_file_section_named(const ElfFile *file, const char *name, GElf_Shdr *section) {
    for (size_t i = 1; i < file->header.e_shnum; i++)
        if (elf_file_section(file, i, section) && section->sh_name < file->section_names.size &&
            streq(file->section_names.data + section->sh_name, name))
            return true;
    return false;
}

bool elf_file_section_of_type(const ElfFile *file, uint32_t type, GElf_Shdr *section) {
    for (size_t i = 1; i < file->header.e_shnum; i++)
        if (elf_file_section(file, i, section) && section->sh_type == type)
            return true;
    return false;
}

int elf_file_read_section(const ElfFile *file, const GElf_Shdr *section, size_t limit, Buffer *out) {
    char *room = section->sh_size <= limit ? buffer_reserve(out, section->sh_size) : NULL;
    if (!room || pread(file->fd, room, section->sh_size, (off_t)section->sh_offset) != (ssize_t)section->sh_size)
        return -ENOEXEC;
    out->size += section->sh_size;
    return 0;
}

size_t elf_file_read_entries(const ElfFile *file, const GElf_Shdr *section, Elf_Type type, size_t first, size_t count,
                             void *entries) {
    size_t size = gelf_fsize(file->elf, type, 1, EV_CURRENT), total = size ? section->sh_size / size : 0;
    if (first >= total)
        return 0;
    ssize_t got =
        pread(file->fd, entries, MIN(count, total - first) * size, (off_t)(section->sh_offset + first * size));
    count = got > 0 ? (size_t)got / size : 0;
    Elf_Data data = {.d_buf = entries, .d_type = type, .d_version = EV_CURRENT, .d_size = count * size};
    return gelf_xlatetom(file->elf, &data, &data, file->header.e_ident[EI_DATA]) ? count : 0;
}

size_t elf_file_read_symbols(const ElfFile *file, const GElf_Shdr *table, size_t first, size_t count,
                             GElf_Sym *symbols) {
    count = elf_file_read_entries(file, table, ELF_T_SYM, first, count, symbols);
    for (size_t i = count; file->header.e_ident[EI_CLASS] == ELFCLASS32 && i-- > 0;) {
        Elf32_Sym narrow = ((const Elf32_Sym *)(const void *)symbols)[i];
        symbols[i] = (GElf_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                                narrow.st_shndx, narrow.st_value, narrow.st_size};
    }
    return count;
}

void elf_file_read_string(const ElfFile *file, uint64_t position, char *text, size_t size) {
    ssize_t got = pread(file->fd, text, size - 1, (off_t)position);
    text[MAX(got, 0)] = '\0';
}

static void look_for_build_id(const ElfFile *file, const GElf_Shdr *notes, BuildId *id) {
    CLEANUP(buffer_clear) Buffer bytes = {0};
    if (id->size == 0 && elf_file_read_section(file, notes, NOTES_MAX, &bytes) == 0)
        *id = build_id_of_notes(bytes.data, bytes.size);
}

void elf_file_facts(const ElfFile *file, ElfFacts *facts) {
    GElf_Shdr notes;
    GElf_Phdr header;
    *facts = (ElfFacts){0};
    /* In a debug file only the sections are where their headers say. */
    if (elf_file_section_named(file, ".note.gnu.build-id", &notes))
        look_for_build_id(file, &notes, &facts->build_id);

    for (int i = 0; i < MIN(file->header.e_phnum, 256) && gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_NOTE)
            look_for_build_id(file, &(GElf_Shdr){.sh_offset = header.p_offset, .sh_size = header.p_filesz},
                              &facts->build_id);
        else if (header.p_type == PT_LOAD && facts->segment_count < SEGMENT_LIMIT)
            facts->segments[facts->segment_count++] =
                (Segment){header.p_offset, header.p_vaddr, header.p_filesz, header.p_memsz, header.p_flags & PF_X};
}

void elf_file_debug_link(const ElfFile *file, char name[static NAME_MAX + 1], uint32_t *checksum) {
    CLEANUP(buffer_clear) Buffer bytes = {0};
    GElf_Shdr section;
    name[0] = '\0';
    if (elf_file_section_named(file, ".gnu_debuglink", &section) && section.sh_size > sizeof(*checksum) &&
        elf_file_read_section(file, &section, NAME_MAX + 1 + sizeof(*checksum), &bytes) == 0) {
        text_format(name, NAME_MAX + 1, "%.*s", (int)(bytes.size - sizeof(*checksum)), bytes.data);
        memcpy(checksum, bytes.data + bytes.size - sizeof(*checksum), sizeof(*checksum));
    }
}

bool elf_facts_address(const ElfFacts *facts, uint64_t offset, uint64_t *ret) {
    /* From the last, since a segment's zeroed end has offsets that the next one's bytes have too. */
    for (size_t i = facts->segment_count; i-- > 0;) {
        const Segment *segment = &facts->segments[i];
        if (offset - segment->offset < segment->memory_size) {
            *ret = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

int memory_file(const void *bytes, size_t size) {
    CLEANUP(closep) int fd = memfd_create("perfstatd", MFD_CLOEXEC);
    return fd < 0 || write(fd, bytes, size) != (ssize_t)size ? negative_errno() : take_fd(&fd);
}
