#include "configuration.h"

#include "common/embed.h"
#include "common/file.h"
#include "common/log.h"
#include "common/nearest.h"
#include "common/text.h"
#include "embedded.h"
#include "kernel/kernel.h"
#include "settings/sources.h"

EMBED(default_configuration, "config/default.conf");

typedef char FirstLine[PATH_MAX + 256];

static int find_foreign_tracepoint(const char *name, uint64_t *ret_id) {
    (void)name;
    *ret_id = 0;
    return -ENODEV;
}

int machine_read(const char *sysfs, Machine **ret) {
    /* This kernel's tracepoints say nothing about another machine's. */
    Tracepoints tracepoints = {sysfs ? find_foreign_tracepoint : kernel_find_tracepoint, kernel_list_tracepoints,
                               kernel_read_tracepoint};
    return machine_new(sysfs ? sysfs : "/sys", tracepoints, ret);
}

/* Runtime changes are tied to one boot and one configuration, since the socket's directory may outlive both. */
static void make_first_line(FirstLine line, OwnFile file, const Paths *paths, const Host *host) {
    if (file == OWN_SAVED)
        text_format(line, sizeof(FirstLine), "# Changes saved by perfstatd, which rewrites this file. Format 1");
    else
        text_format(line, sizeof(FirstLine), "# Changes for boot %s and %s", host->boot_id, paths->identity);
    text_make_printable(line);
}

/* Gives 1 if the file is there, but is for another boot or configuration. */
static int read_layer(Buffer *layer, OwnFile file, const Paths *paths, const Host *host, Error *error) {
    FirstLine line;
    layer->size = 0;
    int r = kernel_read_own(file, layer);
    /* A user's daemon beside the system's has no business with that one's runtime directory. */
    if (r < 0 && !(r == -EACCES && file == OWN_RUNTIME))
        return FAIL(error, -EIO, "cannot read %s: %s", paths->own[file], strerror(-r));
    if (!buffer_text(layer))
        return -ENOMEM;
    make_first_line(line, file, paths, host);
    const char *rest = text_after(layer->data, line);
    if (file == OWN_SAVED || layer->size == 0 || (rest && rest[0] == '\n'))
        return 0;
    layer->size = 0;
    return 1;
}

int configuration_read(Configuration *configuration, const Paths *paths, const Host *host, Error *error) {
    configuration->files.size = 0;
    int r = kernel_read_configuration(&configuration->files);
    if (r < 0)
        return FAIL(error, -EIO, "cannot read the configuration: %s", strerror(-r));

    for (OwnFile file = OWN_SAVED; r >= 0 && file <= OWN_RUNTIME; file++)
        if ((r = read_layer(&configuration->changes.layers[file], file, paths, host, error)) > 0)
            log_info("%s is left out: it is for another boot or configuration file.", paths->own[file]);
    return MIN(r, 0);
}

int machine_reread(const Machine *earlier, Machine **ret) {
    int r = machine_read(NULL, ret);
    if (r == 0 && (*ret)->core_pmu_count == earlier->core_pmu_count)
        (*ret)->counters = earlier->counters;
    return r;
}

int configuration_base(const Configuration *configuration, const Paths *paths, Document *document) {
    int r = paths->system
                ? document_add_text(document, "built-in default", default_configuration, strlen(default_configuration))
                : 0;
    return r < 0 ? r : sources_unbundle(&configuration->files, document);
}

static int add_layer(Document *document, const char *name, const Buffer *layer, bool temporary) {
    size_t first = document->count;
    int r = layer->size > 0 ? document_add_text(document, name, layer->data, layer->size) : 0;
    for (size_t i = first; i < document->count; i++) {
        document->items[i].from_caller = true;
        document->items[i].temporary = temporary;
    }
    return r;
}

int configuration_resolve(Configuration *configuration, const Paths *paths, const Host *host, const Machine *machine,
                          Strictness strictness, Error *error) {
    CLEANUP(document_clear) Document document = {0};
    (void)file_take_shortage();
    int r = configuration_base(configuration, paths, &document);
    for (OwnFile file = OWN_SAVED; r == 0 && file <= OWN_RUNTIME; file++)
        r = add_layer(&document, paths->own[file], &configuration->changes.layers[file], false);
    VECTOR_FOREACH(lease, configuration->changes.leases)
        if (r == 0)
            r = add_layer(&document, "a temporary change", &lease->text, true);
    if (r == 0)
        r = settings_new(&document, host, machine, &configuration->settings);
    if (r < 0 || paths->recording)
        return r < 0 ? r : faults_append(&configuration->plan.faults, &configuration->settings->faults);
    r = plan_make(&configuration->plan, configuration->settings, machine, strictness);
    if (r == 0)
        r = file_take_shortage();
    return r < 0 ? FAIL(error, -EIO, "cannot look the events up: %s", strerror(-r)) : 0;
}

/* What follows the first line that a layer has from its file. */
static Buffer content_of(const Buffer *layer) {
    const char *newline = layer->size > 0 && layer->data[0] == '#' ? memchr(layer->data, '\n', layer->size) : NULL;
    size_t skipped = newline ? (size_t)(newline + 1 - layer->data) : 0;
    return skipped ? (Buffer){.data = layer->data + skipped, .size = layer->size - skipped} : *layer;
}

static bool same_content(const Buffer *a, const Buffer *b) {
    Buffer left = content_of(a), right = content_of(b);
    return left.size == right.size && (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

static int refuse_to_overwrite_edits(OwnFile file, const Configuration *earlier, const Paths *paths, const Host *host,
                                     Error *error) {
    CLEANUP(buffer_clear) Buffer present = {0};
    Error unreadable;
    if (read_layer(&present, file, paths, host, &unreadable) < 0 || present.size == 0 ||
        same_content(&present, &earlier->changes.layers[file]))
        return 0;
    return FAIL(error, -EIO, "%s was edited since it was read; reload first", paths->own[file]);
}

static int write_if_changed(OwnFile file, const Configuration *configuration, const Configuration *earlier,
                            const Paths *paths, const Host *host) {
    Buffer now = content_of(&configuration->changes.layers[file]);
    if (same_content(&configuration->changes.layers[file], &earlier->changes.layers[file]))
        return 0;

    CLEANUP(buffer_clear) Buffer text = {0};
    FirstLine line;
    make_first_line(line, file, paths, host);
    if (now.size > 0) {
        buffer_addf(&text, "%s\n", line);
        buffer_add(&text, now.data, now.size);
    }
    return text.failed ? -ENOMEM : kernel_write_own(file, &text);
}

int configuration_keep(const Configuration *configuration, const Configuration *earlier, const Paths *paths,
                       const Host *host, Error *error) {
    for (OwnFile file = OWN_SAVED; file <= OWN_RUNTIME; file++)
        if (!same_content(&configuration->changes.layers[file], &earlier->changes.layers[file]) &&
            refuse_to_overwrite_edits(file, earlier, paths, host, error) < 0)
            return -EIO;
    for (OwnFile file = OWN_SAVED; file <= OWN_RUNTIME; file++) {
        int r = write_if_changed(file, configuration, earlier, paths, host);
        if (r < 0 && file == OWN_RUNTIME)
            (void)write_if_changed(OWN_SAVED, earlier, configuration, paths, host);
        if (r < 0)
            return FAIL(error, -EIO, "cannot write %s: %s", paths->own[file], strerror(-r));
    }
    return 0;
}

void configuration_clear(Configuration *configuration) {
    plan_clear(&configuration->plan);
    configuration->settings = settings_free(configuration->settings);
    changes_clear(&configuration->changes);
    buffer_clear(&configuration->files);
}

/* Most likely a misspelt attempt to turn another section off. */
static void warn_of_empty_group(const Settings *settings, const Section *empty) {
    Nearest nearest = {.wanted = empty->name};
    VECTOR_FOREACH(section, settings->sections)
        if (section->kind == SECTION_GROUP && section->group.events.count > 0)
            nearest_offer(&nearest, section->name);
    log_warning("%s:%u: [%s] is turned off, but no file gives it events%s%s%s", empty->origin.file, empty->origin.line,
                empty->title, nearest.best[0] ? "; did you mean \"" : "", nearest.best, nearest.best[0] ? "\"?" : "");
}

void configuration_log_faults(const Configuration *configuration) {
    const Faults *faults = &configuration->plan.faults;
    VECTOR_FOREACH(fault, faults->list)
        log_error("%s:%u: %s", fault->file, fault->line, fault->message);
    if (faults->count > faults->list.count)
        log_error("There are more faults than these %zu.", faults->list.count);
    if (configuration->settings->sections.count == 0 && faults->count == 0)
        log_warning("The configuration has no [Group] section, [Sampler] or [Probe], so nothing is counted.");
    VECTOR_FOREACH(section, configuration->settings->sections)
        if (!section->enabled && section->kind == SECTION_GROUP && section->group.events.count == 0 &&
            section->presets.count == 0)
            warn_of_empty_group(configuration->settings, section);
}
