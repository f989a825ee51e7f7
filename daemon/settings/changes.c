#include "settings/changes.h"

#include "common/text.h"

int changes_copy(Changes *copy, const Changes *changes) {
    bool failed = !VECTOR_RESERVE(copy->leases, changes->leases.count);
    for (size_t i = 0; i < ELEMENTS(changes->layers); i++) {
        buffer_add(&copy->layers[i], changes->layers[i].data, changes->layers[i].size);
        failed |= copy->layers[i].failed;
    }
    for (size_t i = 0; i < changes->leases.count && !failed; i++) {
        Lease *lease = &copy->leases.items[copy->leases.count++];
        *lease = changes->leases.items[i];
        lease->text = (Buffer){0};
        buffer_add(&lease->text, changes->leases.items[i].text.data, changes->leases.items[i].text.size);
        failed = lease->text.failed;
    }
    return failed ? -ENOMEM : 0;
}

void changes_clear(Changes *changes) {
    for (size_t i = 0; i < ELEMENTS(changes->layers); i++)
        buffer_clear(&changes->layers[i]);
    VECTOR_FOREACH(lease, changes->leases)
        buffer_clear(&lease->text);
    VECTOR_CLEAR(changes->leases);
}

static int add_lease(Changes *changes, Lease lease, Error *error) {
    if (changes->leases.count == LEASE_LIMIT)
        return FAIL(error, -ENOSPC, "there may be %d temporary changes and pauses", LEASE_LIMIT);
    return VECTOR_PUSH(changes->leases, lease) ? 0 : -ENOMEM;
}

static int edit_for_a_term(Changes *changes, const Edit *edit, Term term, Error *error) {
    if (edit->kind == EDIT_REMOVE && edit->section.kind == SECTION_DAEMON)
        return FAIL(error, -EINVAL, "[Daemon] cannot be removed for a time");
    int r = add_lease(changes, (Lease){.term = term, .defines = edit->kind != EDIT_SET}, error);
    if (r < 0)
        return r;

    Lease *lease = &changes->leases.items[changes->leases.count - 1];
    TEXT_COPY(lease->title, edit->section.title);
    layer_append(&lease->text, lease->title, &edit->lines);
    if (edit->kind == EDIT_ADD && !string_list_contains(&edit->replaced_keys, "Publish"))
        buffer_add_text(&lease->text, "Publish=no\n");
    return buffer_status(&lease->text);
}

static bool has_title(const Lease *lease, const void *title) {
    return streq(lease->title, title);
}

/* Takes out of every layer from `lowest` up the lines that the edit replaces, so that it is what counts. */
static int make_way(Changes *changes, const Edit *edit, size_t lowest, Error *error) {
    const StringList *keys = edit->kind == EDIT_SET ? &edit->replaced_keys : NULL;
    int r = 0;
    for (size_t i = lowest; r == 0 && i < ELEMENTS(changes->layers); i++)
        r = layer_remove(&changes->layers[i], edit->section.title, keys, NULL, error);
    if (!keys)
        changes_end_leases(changes, has_title, edit->section.title);
    VECTOR_FOREACH(lease, changes->leases)
        if (r == 0 && has_title(lease, edit->section.title))
            r = layer_remove(&lease->text, lease->title, keys, NULL, error);
    return r;
}

/* A higher layer that replaces a list would hide what the edit adds to it, so it gets those lines too. */
static int extend_layer(Buffer *layer, const Edit *edit, Error *error) {
    const char *title = edit->section.title;
    VECTOR_FOREACH(key, edit->extended_keys) {
        CLEANUP(buffer_clear) Buffer all = {0}, added = {0};
        int r = layer_empties(layer, title, *key);
        if (r > 0) {
            layer_append(&all, title, &edit->lines);
            r = layer_remove(&all, title, &(StringList){.items = key, .count = 1}, &added, error);
            layer_append(layer, title, &added);
        }
        if (r < 0)
            return r;
    }
    return buffer_status(layer);
}

static int extend_higher_layers(Changes *changes, const Edit *edit, const Buffer *edited, Error *error) {
    int r = edited == &changes->layers[OWN_SAVED] ? extend_layer(&changes->layers[OWN_RUNTIME], edit, error) : 0;
    VECTOR_FOREACH(lease, changes->leases)
        if (r == 0 && &lease->text != edited && has_title(lease, edit->section.title))
            r = extend_layer(&lease->text, edit, error);
    return r;
}

/* A saved line would make no sense after a reboot without the rest of its section. */
static int save_whole_section(Changes *changes, const char *title, Error *error) {
    CLEANUP(buffer_clear) Buffer lines = {0};
    int r = layer_has(&changes->layers[OWN_RUNTIME], title, KEY_RESET);
    if (r <= 0)
        return r;
    r = layer_remove(&changes->layers[OWN_RUNTIME], title, NULL, &lines, error);
    if (r == 0)
        r = layer_remove(&changes->layers[OWN_SAVED], title, NULL, NULL, error);
    layer_append(&changes->layers[OWN_SAVED], title, &lines);
    return r;
}

/* Gives 1 if a lower layer has the section, so that removing it takes a line. */
static int has_section_below(const Changes *changes, const Edit *edit, bool save, const Document *files) {
    if (edit->section.kind == SECTION_DAEMON)
        return 0;
    if (document_has(files, edit->section.title, NULL))
        return 1;
    return save ? 0 : layer_has(&changes->layers[OWN_SAVED], edit->section.title, NULL);
}

static int refuse_saved_task(const Buffer *saved, const char *title, Error *error) {
    int r = layer_has(saved, title, "Process");
    if (r == 0)
        r = layer_has(saved, title, "Thread");
    return r > 0 ? FAIL(error, -EINVAL, "Process= and Thread= cannot be saved: after a reboot the id is another task's")
                 : r;
}

int changes_edit(Changes *changes, const Edit *edit, Term term, bool save, const Document *files, Error *error) {
    const char *title = edit->section.title;
    if (term_is_limited(term))
        return save ? FAIL(error, -EINVAL, "a temporary change cannot be saved")
                    : edit_for_a_term(changes, edit, term, error);

    size_t lowest = save ? OWN_SAVED : OWN_RUNTIME;
    Buffer *layer = &changes->layers[lowest];
    VECTOR_FOREACH(lease, changes->leases)
        if (edit->kind == EDIT_SET && lease->defines && has_title(lease, title)) {
            if (save)
                return FAIL(error, -EINVAL, "[%s] is temporary, so a change to it cannot be saved", title);
            layer = &lease->text;
            lowest = ELEMENTS(changes->layers);
        }

    int r = save && edit->kind == EDIT_SET ? save_whole_section(changes, title, error) : 0;
    if (r == 0)
        r = make_way(changes, edit, lowest, error);
    if (r == 0)
        r = extend_higher_layers(changes, edit, layer, error);
    if (r == 0)
        r = edit->kind == EDIT_REMOVE ? has_section_below(changes, edit, save, files) : 1;
    if (r <= 0)
        return r;
    layer_append(layer, title, &edit->lines);
    if (layer->size > DOCUMENT_FILE_MAX / 2)
        return FAIL(error, -EMSGSIZE, "the changes may have 512 KiB in all");
    return layer->failed ? -ENOMEM : save ? refuse_saved_task(layer, title, error) : 0;
}

int changes_pause(Changes *changes, Term term, Error *error) {
    return add_lease(changes, (Lease){.term = term}, error);
}

bool changes_paused(const Changes *changes) {
    VECTOR_FOREACH(lease, changes->leases)
        if (!lease->title[0])
            return true;
    return false;
}

size_t changes_end_leases(Changes *changes, bool (*ends)(const Lease *lease, const void *argument),
                          const void *argument) {
    Lease *leases = changes->leases.items;
    size_t count = changes->leases.count, kept = 0;
    bool orphaned[LEASE_LIMIT] = {0};
    for (size_t i = 0; i < count; i++) {
        if (!orphaned[i] && !ends(&leases[i], argument)) {
            leases[kept++] = leases[i];
            continue;
        }
        for (size_t later = i + 1; later < count && leases[i].defines; later++)
            orphaned[later] |= !leases[later].defines && has_title(&leases[later], leases[i].title);
        buffer_clear(&leases[i].text);
    }
    changes->leases.count = kept;
    return count - kept;
}

int64_t changes_next_deadline(const Changes *changes) {
    int64_t earliest = 0;
    VECTOR_FOREACH(lease, changes->leases)
        if (lease->term.deadline_ns > 0 && (earliest == 0 || lease->term.deadline_ns < earliest))
            earliest = lease->term.deadline_ns;
    return earliest;
}
