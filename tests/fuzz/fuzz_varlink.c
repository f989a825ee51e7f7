/* The input is one message. An edit goes as far as the text of its layer, which must read back without a new section.
 */
#include "common/log.h"
#include "control/varlink_call.h"
#include "fuzzing.h"
#include "served.h"

static int edit(void *userdata, const Edit *change, EditOptions options, StringList *warnings, Error *error) {
    CLEANUP(changes_clear) Changes changes = {0};
    CLEANUP(document_clear) Document files = {0}, written = {0};
    (void)userdata, (void)warnings;
    int r = changes_edit(&changes, change, options.term, options.save, &files, error);
    const Buffer *layer = &changes.layers[options.save ? OWN_SAVED : OWN_RUNTIME];
    if (r == 0 && layer->size > 0 && document_add_text(&written, "layer", layer->data, layer->size) == 0)
        VECTOR_FOREACH(block, written)
            if (block->heading && strcasecmp(block->heading, written.items[written.count - 1].heading) != 0)
                abort();
    return r;
}

static int reload(void *userdata, StringList *warnings, Error *error) {
    (void)userdata, (void)error;
    return string_list_add(warnings, "\xff");
}

static int lend(void *userdata, Term term, Error *error) {
    CLEANUP(changes_clear) Changes changes = {0};
    (void)userdata;
    return changes_pause(&changes, term, error);
}

static int resume(void *userdata, Error *error) {
    (void)userdata;
    return FAIL(error, -EINVAL, "not paused");
}

static int reset_summary(void *userdata, Frame *ended) {
    (void)userdata, (void)ended;
    return -EIO;
}

static int list_links(void *userdata, StringList *urls) {
    (void)userdata;
    return string_list_add(urls, "http://localhost/");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Controls controls = {served_backend(), 0, NULL, edit, reload, lend, resume, reset_summary, list_links, NULL};
    CLEANUP(call_clear) Call call = {.controls = &controls, .caller.access = ACCESS_CHANGE, .cannot_wait = true};
    CLEANUP(buffer_clear) Buffer out = {0};
    call.holder = &call;
    log_set_level(LOG_ERR);
    varlink_answer(&call, (const char *)data, size, &out);
    for (int i = 0; call.method && i < 5; i++)
        varlink_continue(&call, &out);

    for (size_t at = 0; at < out.size; at += strlen(out.data + at) + 1) {
        json_auto_t *reply = json_loads(out.data + at, JSON_ALLOW_NUL, NULL);
        if (!json_is_object(json_object_get(reply, "parameters")))
            abort();
    }
    return 0;
}
