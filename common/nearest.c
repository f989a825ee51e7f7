#include "common/nearest.h"

#include <ctype.h>

#include "common/text.h"

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static unsigned edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, NEAREST_NAME_MAX - 1), b_length = strnlen(b, NEAREST_NAME_MAX - 1);
    unsigned rows[3][NEAREST_NAME_MAX] = {0};

    for (size_t i = 0; i <= a_length; i++) {
        unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = (unsigned)(i + j);
                continue;
            }
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    unsigned distance = edit_distance(nearest->wanted, candidate);
    if (!nearest->best[0] || distance < nearest->distance) {
        TEXT_COPY(nearest->best, candidate);
        nearest->distance = distance;
    }
}
