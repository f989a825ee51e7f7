/* The hardware, cache and software events that have the same name on every machine. */
#pragma once

#include "common/base.h"

typedef struct GenericEvent {
    char name[32];  /* canonical */
    char alias[32]; /* or empty */
    uint32_t type;
    uint64_t config;
} GenericEvent;

/* False past the last one. */
bool generic_event_at(size_t index, GenericEvent *ret);
bool generic_event_find(const char *name, GenericEvent *ret);
