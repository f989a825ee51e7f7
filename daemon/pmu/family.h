/* The name and unit under which an event appears in /metrics. */
#pragma once

#include "pmu/event.h"

#define FAMILY_NAME_MAX (EVENT_TEXT_MAX + 96)

typedef struct Family {
    char name[FAMILY_NAME_MAX];
    double factor; /* from a raw count to the base unit */
} Family;

void family_of(const EventLabel *label, const char *prefix, Family *family);

/* Whether the daemon uses the name for a family that is no event's. */
bool family_name_is_reserved(const char *name);
