/* A whole configuration, checked and never changed afterwards. */
#pragma once

#include "pmu/host.h"
#include "pmu/machine.h"
#include "settings/document.h"
#include "settings/section.h"

#define SECTION_LIMIT 256
#define LISTEN_LIMIT 8
#define LISTEN_DEFAULT "127.0.0.1:10073"

typedef struct Settings {
    Document document; /* owns the file names of all origins */
    Document presets;
    Section main; /* [Daemon] */
    VECTOR(Section) sections;
    Faults faults;
} Settings;

/* Takes the document. Faults in it are listed in the result; only a lack of memory fails. */
int settings_new(Document *document, const Host *host, const Machine *machine, Settings **ret);
const Section *settings_find(const Settings *settings, const char *title);
Settings *settings_free(Settings *settings);
DEFINE_CLEANUP(Settings *, settings_free)
