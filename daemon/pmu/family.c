#include "pmu/family.h"

#include <ctype.h>

#include "common/text.h"

static const struct {
    const char *unit, *base;
    double factor;
} base_units[] = {
    {"ns", "seconds", 1e-9},  {"us", "seconds", 1e-6},  {"ms", "seconds", 1e-3}, {"KiB", "bytes", 0x1p10},
    {"MiB", "bytes", 0x1p20}, {"GiB", "bytes", 0x1p30}, {"MB", "bytes", 1e6},    {"C", "celsius", 1},
};

/* Lower case, with one underscore for each run of other characters. */
static void append_words(char *name, const char *words) {
    size_t length = strlen(name);
    for (bool boundary = true; *words && length < FAMILY_NAME_MAX - 2; words++) {
        bool is_word = isalnum((unsigned char)*words);
        if (is_word && boundary)
            name[length++] = '_';
        if (is_word)
            name[length++] = (char)tolower((unsigned char)*words);
        boundary = !is_word;
    }
    name[length] = '\0';
}

void family_of(const EventLabel *label, const char *prefix, Family *family) {
    const char *unit = label->unit;
    *family = (Family){.factor = label->scale};
    for (size_t i = 0; i < ELEMENTS(base_units); i++)
        if (streq(label->unit, base_units[i].unit)) {
            unit = base_units[i].base;
            family->factor *= base_units[i].factor;
        }

    TEXT_COPY(family->name, prefix);
    bool user = text_ends_with(label->canonical, ":u"), kernel = text_ends_with(label->canonical, ":k");
    char stem[sizeof(label->canonical)];
    TEXT_FORMAT(stem, "%.*s", (int)strlen(label->canonical) - (user || kernel ? 2 : 0), label->canonical);
    append_words(family->name, stem);
    append_words(family->name, user ? "user" : kernel ? "kernel" : "");
    append_words(family->name, unit);
    if (!label->level)
        append_words(family->name, "total");
}

bool family_name_is_reserved(const char *name) {
    if (text_after(name, "perf_metric_") || text_after(name, "perf_process_metric_") ||
        text_after(name, "perf_cgroup_metric_") || text_after(name, "perf_samples_") ||
        text_after(name, "perf_sampled_") || streq(name, "perf_probe_hits_total") ||
        streq(name, "perf_probe_kept_total") || streq(name, "perf_probe_values_total"))
        return true;
    const char *rest = text_after(name, "perf_process_event_");
    if (!rest)
        rest = text_after(name, "perf_event_");
    return rest && (streq(rest, "running_seconds_total") || streq(rest, "enabled_seconds_total"));
}
