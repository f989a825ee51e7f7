#include "common/parse.h"

#include <ctype.h>

#include "common/clock.h"
#include "common/text.h"

typedef struct Unit {
    const char *names[5];
    int64_t factor;
} Unit;

int parse_number(const char *text, uint64_t *ret) {
    if (!isdigit((unsigned char)text[0]))
        return -EINVAL;
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    if (*end)
        return -EINVAL;
    if (errno)
        return -ERANGE;
    *ret = value;
    return 0;
}

int parse_boolean(const char *text, bool *ret) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    int index = text_lookup(words, ELEMENTS(words), text);
    if (index < 0)
        return -EINVAL;
    *ret = index % 2;
    return 0;
}

/* Reads one number with its unit, and moves the cursor past them. units[0] serves a bare number. */
static int parse_quantity(const char **cursor, const Unit *units, size_t unit_count, uint128 *sum) {
    const char *text = *cursor;
    uint128 digits = 0, divisor = 1;
    unsigned digit_count = 0;

    for (bool fraction = false; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        if (++digit_count > 22)
            return -ERANGE;
        digits = digits * 10 + (unsigned)(*text - '0');
        divisor *= fraction ? 10 : 1;
    }
    text += strspn(text, " \t");

    char name[16];
    size_t length = strcspn(text, "0123456789. \t");
    if (digit_count == 0 || !TEXT_FORMAT(name, "%.*s", (int)MIN(length, sizeof(name)), text))
        return -EINVAL;
    text += length;
    text += strspn(text, " \t");

    for (size_t i = 0; i < unit_count; i++)
        if (length == 0 ? !*text : text_lookup(units[i].names, ELEMENTS(units[i].names), name) >= 0) {
            *sum += digits * (uint64_t)units[i].factor / divisor;
            *cursor = text;
            return *sum > INT64_MAX ? -ERANGE : 0;
        }
    return -EINVAL;
}

static int parse_sum(const char *text, const Unit *units, size_t unit_count, int64_t *ret) {
    uint128 sum = 0;
    do {
        int r = parse_quantity(&text, units, unit_count, &sum);
        if (r < 0)
            return r;
    } while (*text);
    *ret = (int64_t)sum;
    return 0;
}

int parse_duration(const char *text, int64_t *ret_ns) {
    static const Unit units[] = {
        {{"s", "sec", "second", "seconds"}, NS_PER_SECOND},
        {{"us", "usec"}, NS_PER_US},
        {{"ms", "msec"}, NS_PER_MS},
        {{"min", "m", "minute", "minutes"}, NS_PER_MINUTE},
        {{"h", "hr", "hour", "hours"}, NS_PER_HOUR},
        {{"d", "day", "days"}, NS_PER_DAY},
    };
    return parse_sum(text, units, ELEMENTS(units), ret_ns);
}

int parse_size(const char *text, int64_t *ret_bytes) {
    static const Unit units[] = {
        {{"B"}, 1},
        {{"K", "KB", "KiB"}, 1 << 10},
        {{"M", "MB", "MiB"}, 1 << 20},
        {{"G", "GB", "GiB"}, 1 << 30},
    };
    return parse_sum(text, units, ELEMENTS(units), ret_bytes);
}

int parse_percent(const char *text, int64_t *ret_ppm) {
    static const Unit units[] = {{{"%"}, 10000}};
    return text_ends_with(text, "%") ? parse_sum(text, units, ELEMENTS(units), ret_ppm) : -EINVAL;
}
