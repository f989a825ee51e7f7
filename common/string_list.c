#include "common/string_list.h"

#include <stdarg.h>
#include <stdio.h>

static int consume(StringList *list, char *text) {
    if (text && VECTOR_PUSH(*list, text))
        return 0;
    free(text);
    return -ENOMEM;
}

int string_list_add(StringList *list, const char *text) {
    return consume(list, strdup(text));
}

int string_list_addf(StringList *list, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return consume(list, length < 0 ? NULL : text);
}

bool string_list_contains(const StringList *list, const char *text) {
    VECTOR_FOREACH(item, *list)
        if (streq(*item, text))
            return true;
    return false;
}

static int compare(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(StringList *list) {
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(char *), compare);
}

void string_list_clear(StringList *list) {
    VECTOR_FOREACH(item, *list)
        free(*item);
    VECTOR_CLEAR(*list);
}
