#include "settings/presets.h"

#include "common/embed.h"
#include "common/nearest.h"
#include "common/text.h"
#include "embedded.h"

EMBED(preset_basic, "config/presets/basic.conf");
EMBED(preset_branch, "config/presets/branch.conf");
EMBED(preset_cache, "config/presets/cache.conf");
EMBED(preset_memory, "config/presets/memory.conf");
EMBED(preset_memory_bandwidth, "config/presets/memory-bandwidth.conf");
EMBED(preset_node_exporter, "config/presets/node-exporter.conf");
EMBED(preset_power, "config/presets/power.conf");
EMBED(preset_profile, "config/presets/profile.conf");
EMBED(preset_scheduler, "config/presets/scheduler.conf");
EMBED(preset_tlb, "config/presets/tlb.conf");
EMBED(preset_topdown, "config/presets/topdown.conf");
EMBED(preset_units, "config/presets/units.conf");

/* In the order of their sections, of which the first sampler is what a report shows unasked. */
static const Preset presets[PRESET_COUNT] = {
    {"scheduler", preset_scheduler},
    {"basic", preset_basic},
    {"profile", preset_profile},
    {"units", preset_units},
    {"topdown", preset_topdown},
    {"memory", preset_memory},
    {"memory-bandwidth", preset_memory_bandwidth},
    {"power", preset_power},
    {"branch", preset_branch},
    {"cache", preset_cache},
    {"tlb", preset_tlb},
    {"node-exporter", preset_node_exporter},
};

const Preset *preset_find(const char *item, Error *error) {
    char name[64];
    TEXT_COPY(name, item + (item[0] == '-'));
    if (text_ends_with(name, "?"))
        name[strlen(name) - 1] = '\0';
    for (size_t i = 0; i < PRESET_COUNT; i++)
        if (strcasecmp(presets[i].name, name) == 0)
            return &presets[i];
    Nearest nearest = {.wanted = name};
    for (size_t i = 0; i < PRESET_COUNT; i++)
        nearest_offer(&nearest, presets[i].name);
    return FAIL(error, NULL, "there is no preset \"%s\"; did you mean \"%s\"?", name, nearest.best);
}

Picks presets_picked(const ItemList *items) {
    Picks picks = {0};
    Error never;
    VECTOR_FOREACH(item, *items) {
        Pick pick = {preset_find(item->text, &never), text_ends_with(item->text, "?")};
        size_t at = 0;
        while (at < picks.count && picks.items[at].preset != pick.preset)
            at++;
        if (item->text[0] != '-') {
            picks.items[at] = pick;
            picks.count += at == picks.count;
        } else if (at < picks.count)
            memmove(&picks.items[at], &picks.items[at + 1], (--picks.count - at) * sizeof(Pick));
    }
    return picks;
}

uint64_t preset_bit(const Preset *preset) {
    return BIT(preset - presets);
}

int presets_add(Document *document, uint64_t set) {
    for (const Preset *preset = presets; preset < presets + PRESET_COUNT; preset++) {
        char file[64];
        size_t first = document->count;
        TEXT_FORMAT(file, "presets/%s.conf", preset->name);
        if (set & preset_bit(preset) && document_add_text(document, file, preset->text, strlen(preset->text)) < 0)
            return -ENOMEM;
        while (first < document->count)
            document->items[first++].preset = preset;
    }
    return 0;
}
