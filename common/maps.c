#include "common/maps.h"

#include <sys/sysmacros.h>

#include "common/text.h"

static bool take_number(char **text, int base, char separator, uint64_t *ret) {
    char *end;
    *ret = strtoull(*text, &end, base);
    bool valid = end > *text && *end == separator;
    *text = end + valid;
    return valid;
}

static bool parse_line(char *text, MapsLine *line) {
    uint64_t major, minor;
    if (!take_number(&text, 16, '-', &line->start) || !take_number(&text, 16, ' ', &line->end) || strnlen(text, 5) < 5)
        return false;
    line->executable = text[2] == 'x';
    line->shared = text[3] == 's';
    text += 5;
    if (!take_number(&text, 16, ' ', &line->offset) || !take_number(&text, 16, ':', &major) ||
        !take_number(&text, 16, ' ', &minor) || !take_number(&text, 10, ' ', &line->inode))
        return false;
    line->device = makedev((unsigned)major, (unsigned)minor);
    text += strspn(text, " ");
    if (text_ends_with(text, " (deleted)"))
        text[strlen(text) - strlen(" (deleted)")] = '\0';
    line->path = text;
    return true;
}

bool maps_next(char **text, MapsLine *line) {
    for (char *next; (next = strsep(text, "\n"));)
        if (parse_line(next, line))
            return true;
    return false;
}
