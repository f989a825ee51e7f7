#include "symbol/kallsyms.h"

#include <fcntl.h>

#include "common/file.h"
#include "common/text.h"

#define FILE_MAX ((size_t)256 << 20)
#define NOTES_MAX ((size_t)64 << 10)
#define ADDRESS_DIGITS 16

/* The last symbol of a module has none after it to tell its end. */
#define FUNCTION_SIZE_MAX ((uint64_t)256 << 10)

typedef struct Reader {
    Kallsyms *kallsyms;
    const char *origin;
    uint64_t base;
} Reader;

static uint64_t parse_address(const char *digits) {
    uint64_t address = 0;
    for (size_t i = 0; i < ADDRESS_DIGITS; i++)
        address = address << 4 | (uint64_t)((digits[i] & 0xf) + 9 * (digits[i] >> 6 & 1));
    return address;
}

/* "ffffffffc0a01000 t name\t[module]" */
static bool take_line(char *line, size_t length, void *userdata) {
    Reader *reader = userdata;
    Kallsyms *kallsyms = reader->kallsyms;
    char *name = line + ADDRESS_DIGITS + 3;
    if (length <= ADDRESS_DIGITS + 3 || strlen(line) != length || !strchr("tTwW", name[-2]))
        return true;
    uint64_t address = parse_address(line);
    if (address == 0)
        return false;
    /* Padding before each function, and Arm's marks. */
    if (text_after(name, "__pfx_") || name[0] == '$')
        return true;

    const char *tab = strchr(name, '\t'), *end = line + length;
    buffer_add(&kallsyms->packed, &address, sizeof(address));
    buffer_add(&kallsyms->packed, name, (size_t)((tab ? tab : end) - name));
    buffer_add_char(&kallsyms->packed, '\0');
    if (tab && end - tab > 3)
        buffer_add(&kallsyms->packed, tab + 2, (size_t)(end - tab - 3));
    buffer_add_char(&kallsyms->packed, '\0');
    if (!reader->base && streq(name, reader->origin))
        reader->base = address;
    return !reader->base || address - reader->base <= kallsyms->reach;
}

int kallsyms_read(Kallsyms *kallsyms, const Sources *sources, const char *origin, uint64_t reach) {
    CLEANUP(closep) int fd = sources->open_kallsyms();
    kallsyms_clear(kallsyms);
    kallsyms->reach = reach;
    int r = fd < 0 ? fd : file_walk_lines(fd, FILE_MAX, take_line, &(Reader){kallsyms, origin, 0});
    if (r == 0)
        r = buffer_status(&kallsyms->packed);
    if (r < 0)
        kallsyms_clear(kallsyms);
    return r;
}

void kallsyms_clear(Kallsyms *kallsyms) {
    buffer_clear(&kallsyms->packed);
    kallsyms->reach = 0;
}

bool kallsyms_next(const Kallsyms *kallsyms, size_t *position, KernelSymbol *symbol) {
    if (*position >= kallsyms->packed.size)
        return false;
    const char *at = kallsyms->packed.data + *position;
    memcpy(&symbol->address, at, sizeof(symbol->address));
    symbol->name = at + sizeof(symbol->address);
    symbol->module = symbol->name + strlen(symbol->name) + 1;
    *position = (size_t)(symbol->module - kallsyms->packed.data) + strlen(symbol->module) + 1;
    return true;
}

static uint64_t find_origin(const Kallsyms *kallsyms, const char *module, const char *origin) {
    uint64_t lowest = UINT64_MAX;
    KernelSymbol symbol;
    for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);)
        if (module[0] && streq(symbol.module, module))
            lowest = MIN(lowest, symbol.address & -(uint64_t)getpagesize());
        else if (!module[0] && streq(symbol.name, origin))
            return symbol.address;
    return lowest;
}

static void read_name(void *userdata, uint64_t name, char text[static SYMBOL_NAME_MAX]) {
    text_format(text, SYMBOL_NAME_MAX, "%s", (const char *)userdata + name);
}

int kallsyms_find(const Kallsyms *kallsyms, const char *module, const char *origin, const Addresses *wanted,
                  Symbols *found) {
    CLEANUP(matcher_clear)
    Matcher matcher = {.wanted = wanted, .read_name = read_name, .userdata = kallsyms->packed.data};
    uint64_t base = find_origin(kallsyms, module, origin);
    int r = base == UINT64_MAX ? -ENOENT : matcher_begin(&matcher);
    if (r < 0)
        return r;

    KernelSymbol symbol;
    uint32_t rank = 0; /* the last of several aliases wins, as in perf */
    for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);)
        if (symbol.address >= base && streq(symbol.module, module)) {
            uint64_t start = symbol.address - base,
                     size = streq(symbol.name, "_etext") || streq(symbol.name, "_einittext") ? 0 : FUNCTION_SIZE_MAX;
            matcher_offer(&matcher,
                          &(Candidate){start, start + size, (uint64_t)(symbol.name - kallsyms->packed.data), ++rank});
        }
    return matcher_finish(&matcher, found);
}

BuildId kallsyms_build_id(const char *module) {
    CLEANUP(buffer_clear) Buffer notes = {0};
    char path[PATH_MAX] = "/sys/kernel/notes";
    if (module[0])
        TEXT_FORMAT(path, "/sys/module/%s/notes/.note.gnu.build-id", module);
    return file_read(AT_FDCWD, path, NOTES_MAX, &notes) < 0 ? (BuildId){0} : build_id_of_notes(notes.data, notes.size);
}
