#include "common/cpu_mask.h"

#include <ctype.h>

#define SEPARATORS ", \t\n"

int cpu_mask_next(const CpuMask *mask, int from) {
    for (int word = from / 64; word < CPU_LIMIT / 64; word++) {
        uint64_t bits = mask->words[word];
        if (word == from / 64)
            bits &= ~(BIT(from % 64) - 1);
        if (bits)
            return word * 64 + (int)bit_pop(&bits);
    }
    return -1;
}

unsigned cpu_mask_count(const CpuMask *mask) {
    unsigned count = 0;
    for (size_t i = 0; i < ELEMENTS(mask->words); i++)
        count += bit_count(mask->words[i]);
    return count;
}

void cpu_mask_intersect(CpuMask *mask, const CpuMask *other) {
    for (size_t i = 0; i < ELEMENTS(mask->words); i++)
        mask->words[i] &= other->words[i];
}

void cpu_mask_subtract(CpuMask *mask, const CpuMask *other) {
    for (size_t i = 0; i < ELEMENTS(mask->words); i++)
        mask->words[i] &= ~other->words[i];
}

static int take_number(const char **cursor) {
    if (!isdigit((unsigned char)**cursor))
        return -1;
    char *end;
    unsigned long number = strtoul(*cursor, &end, 10);
    *cursor = end;
    return number < CPU_LIMIT ? (int)number : -1;
}

int cpu_mask_parse(CpuMask *mask, const char *text) {
    for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
        int first = take_number(&text), last = first, stride = 1;
        if (*text == '-') {
            text++;
            last = take_number(&text);
            if (*text == ':') {
                text++;
                stride = take_number(&text);
            }
        }
        if (first < 0 || last < first || stride < 1 || !strchr(SEPARATORS, *text))
            return -EINVAL;
        for (int cpu = first; cpu <= last; cpu += stride)
            cpu_mask_set(mask, cpu);
    }
    return 0;
}

void cpu_mask_format(const CpuMask *mask, Buffer *out) {
    const char *separator = "";
    for (int first = cpu_mask_next(mask, 0), last; first >= 0; first = cpu_mask_next(mask, last + 1)) {
        for (last = first; last + 1 < CPU_LIMIT && cpu_mask_has(mask, last + 1);)
            last++;
        buffer_addf(out, "%s%d", separator, first);
        if (last > first)
            buffer_addf(out, "-%d", last);
        separator = ",";
    }
}
