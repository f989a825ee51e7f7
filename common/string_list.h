#pragma once

#include "common/vector.h"

typedef VECTOR(char *) StringList;

int string_list_add(StringList *list, const char *text);
int string_list_addf(StringList *list, const char *format, ...) PRINTF(2, 3);
bool string_list_contains(const StringList *list, const char *text);
void string_list_sort(StringList *list);
void string_list_clear(StringList *list);
