#include "store/upkeep.h"

#include "common/clock.h"
#include "store/extract.h"

#define SYMBOL_BYTES_MAX ((size_t)6 << 20)

static bool is_idle(Image *image, int64_t since_ns) {
    LOCKED(&image->lock);
    return image->binary && image->used_ns < since_ns;
}

static int wish_for(Wishes *wishes, const Images *images, const uint8_t *idle, Location location) {
    uint32_t index = location_image(location);
    return idle[index] ? wishes_add(wishes, images->list.items[index], location_naming_offset(location)) : 0;
}

static int list_idle_locations(Archive *archive, int64_t since_ns, Wishes *wishes) {
    LOCKED(&archive->lock);
    const Images *images = &archive->pool.images;
    CLEANUP(freep) uint8_t *idle = calloc(images->list.count, sizeof(*idle));
    int r = idle ? 0 : -ENOMEM;
    for (uint32_t i = 0; r == 0 && i < images->list.count; i++) {
        idle[i] = images->list.items[i] && is_idle(images->list.items[i], since_ns);
        r = wish_for(wishes, images, idle, location_make(i, 0)); /* so that one without rows is closed too */
    }
    if (wishes->count == 0)
        return r;

    DICT_FOREACH(StackNode, node, archive->pool.stacks)
        r = r < 0 ? r : wish_for(wishes, images, idle, node->location);
    ARCHIVE_FOREACH(slice, archive)
        for (const Dict *rows = slice->ledgers; rows < slice->ledgers + LEDGER_COUNT; rows++)
            for (size_t i = 0; i < rows->count; i++)
                for (size_t word = ledger_first_location((Ledger)(rows - slice->ledgers));
                     r == 0 && word < rows->key_words; word++)
                    r = wish_for(wishes, images, idle, ((const uint64_t *)dict_at(rows, i))[word]);
    return r;
}

static void close_if_idle(Image *image, int64_t since_ns) {
    CLEANUP(binary_unrefp) Binary *closed = NULL;
    LOCKED(&image->lock);
    if (image->used_ns < since_ns && !image->is_overdue)
        SWAP(image->binary, closed);
}

static void reopen_when_sampled(Archive *archive) {
    LOCKED(&archive->lock);
    DICT_FOREACH(Process, process, archive->decoder.tasks.processes)
        for (size_t i = 0; process->space && i < process->space->mappings.count; i++)
            process->space->mappings.items[i].open_due_ns = 0;
    archive->pool.generation++;
}

/* Only names that can be read again are dropped. The others go with their samples. */
static void bound_symbols(Archive *archive) {
    LOCKED(&archive->lock);
    size_t bytes = 0;
    VECTOR_FOREACH(image, archive->pool.images.list)
        if (*image && (is_idle(*image, INT64_MAX) || (*image)->key.kind == IMAGE_KERNEL) &&
            (bytes += (*image)->symbol_bytes) > SYMBOL_BYTES_MAX) {
            bytes -= (*image)->symbol_bytes;
            symbols_clear(&(*image)->symbols);
            (*image)->symbol_bytes = 0;
        }
}

void upkeep_files(Archive *archive, int64_t idle_ns) {
    CLEANUP(wishes_clear) Wishes wishes = wishes_make();
    int64_t since_ns = clock_ns(CLOCK_BOOTTIME) - idle_ns;
    if (list_idle_locations(archive, since_ns, &wishes) == 0 && resolver_learn(&archive->resolver, &wishes) == 0)
        DICT_FOREACH(Wish, wish, wishes)
            close_if_idle(wish->image, since_ns);
    if (wishes.count > 0)
        reopen_when_sampled(archive);
    bound_symbols(archive);
    resolver_trim(&archive->resolver);
}

void upkeep_memory(Archive *archive) {
    LOCKED(&archive->lock);
    tasks_sweep(&archive->decoder.tasks, true);
    archive_collect(archive);
}
