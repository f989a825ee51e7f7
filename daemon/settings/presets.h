/* Ready-made sections: the files of config/presets, which the build embeds. */
#pragma once

#include "common/error.h"
#include "settings/document.h"
#include "settings/section.h"

#define PRESET_COUNT 12

struct Preset {
    const char *name, *text;
};

typedef struct Pick {
    const Preset *preset;
    bool optional; /* only as far as the machine has it, and has counters to spare */
} Pick;

/* The most important first. */
typedef struct Picks {
    Pick items[PRESET_COUNT];
    size_t count;
} Picks;

/* Takes an item of Presets=: NAME, NAME? or -NAME. */
const Preset *preset_find(const char *item, Error *error);

/* What a Presets= comes to. */
Picks presets_picked(const ItemList *items);

/* A preset's bit in a set of them. */
uint64_t preset_bit(const Preset *preset);
int presets_add(Document *document, uint64_t set);
