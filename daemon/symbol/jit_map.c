#include "symbol/jit_map.h"

#include "common/file.h"
#include "common/text.h"

#define FILE_MAX ((size_t)1 << 30)
#define NAMING_LIMIT ((size_t)10 * 1000 * 1000)

typedef struct Search {
    const Addresses *wanted;
    Symbols *found;
    size_t namings;
} Search;

static bool take_line(char *line, size_t length, void *userdata) {
    Search *search = userdata;
    char *size_text, *name;
    (void)length;
    uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    if (name == size_text || *name != ' ')
        return true;

    name = text_trim(name);
    for (size_t i = addresses_first_from(search->wanted, start);
         i < search->wanted->count && search->wanted->items[i] - start < size; i++, search->namings++) {
        Symbol *symbol = &search->found->items[i];
        free(symbol->name);
        symbol->name = name[0] ? strndup(name, SYMBOL_NAME_MAX - 1) : NULL;
    }
    return search->namings < NAMING_LIMIT;
}

int jit_map_find(int fd, const Addresses *wanted, Symbols *found) {
    VECTOR_FOREACH(address, *wanted)
        if (!VECTOR_PUSH(*found, (Symbol){*address, *address + 1, NULL}))
            return -ENOMEM;
    int r = file_walk_lines(fd, FILE_MAX, take_line, &(Search){wanted, found, 0});
    VECTOR_FOREACH(symbol, *found)
        if (symbol->name)
            text_make_printable(symbol->name);
    return r;
}
