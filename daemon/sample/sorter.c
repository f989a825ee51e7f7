#include "sample/sorter.h"

/* What a burst has grown is given back. */
#define KEPT_BYTES ((size_t)2 << 20)

static size_t entry_size(const Entry *entry) {
    return offsetof(Entry, record) + (entry->record.size + (size_t)7) / 8 * 8;
}

static const Entry *entry_at(const Batch *batch, size_t offset) {
    return (const Entry *)(const void *)(batch->entries.data + offset);
}

void batch_commit(Batch *batch, const Stream *stream, uint64_t position) {
    Entry *entry = (Entry *)entry_at(batch, batch->entries.size);
    entry->stream = stream;
    entry->position = position;
    entry->time = record_time(stream, &entry->record);
    if (entry->time < batch->last_time && !VECTOR_PUSH(batch->runs, batch->entries.size))
        entry->time = batch->last_time;
    batch->last_time = entry->time;
    batch->latest_time = MAX(batch->latest_time, entry->time);
    batch->entries.size += entry_size(entry);
}

bool batch_hold(Batch *batch, Stream *stream) {
    if (batch->held.count > 0 && batch->held.items[batch->held.count - 1] == stream)
        return true;
    return VECTOR_PUSH(batch->held, stream) && stream_ref(stream);
}

static void batch_empty(Batch *batch) {
    VECTOR_FOREACH(stream, batch->held)
        stream_unref(*stream);
    if (batch->entries.capacity > KEPT_BYTES && batch->entries.size < batch->entries.capacity / 8)
        buffer_clear(&batch->entries);
    batch->entries.size = batch->runs.count = batch->held.count = 0;
    batch->last_time = batch->latest_time = 0;
}

void batch_clear(Batch *batch) {
    batch_empty(batch);
    buffer_clear(&batch->entries);
    VECTOR_CLEAR(batch->runs);
    VECTOR_CLEAR(batch->held);
}

static bool comes_before(const Run *a, const Run *b) {
    return a->next->time != b->next->time ? a->next->time < b->next->time : a->age < b->age;
}

static void sift_down(Run *heap, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[at]))
            return;
        SWAP(heap[at], heap[child]);
    }
}

int sorter_add(Sorter *sorter, Batch *batch, uint64_t complete_until) {
    if (!VECTOR_RESERVE(sorter->heap, sorter->heap.count + batch->runs.count + 1))
        return -ENOMEM;
    /* The older of the two is used up, as the newer will be by this limit. */
    sorter->limit = MAX(complete_until, sorter->batches[1].latest_time);
    SWAP(sorter->batches[0], sorter->batches[1]);
    SWAP(sorter->batches[1], *batch);
    batch_empty(batch);

    const Batch *added = &sorter->batches[1];
    for (size_t i = 0; added->entries.size > 0 && i <= added->runs.count; i++)
        sorter->heap.items[sorter->heap.count++] = (Run){
            entry_at(added, i > 0 ? added->runs.items[i - 1] : 0),
            entry_at(added, i < added->runs.count ? added->runs.items[i] : added->entries.size), sorter->run_count++};
    for (size_t i = sorter->heap.count / 2; i-- > 0;)
        sift_down(sorter->heap.items, sorter->heap.count, i);
    return 0;
}

const Entry *sorter_next(Sorter *sorter) {
    Run *first = sorter->heap.items;
    if (sorter->heap.count == 0 || first->next->time > sorter->limit)
        return NULL;
    const Entry *entry = first->next;
    first->next = (const Entry *)(const void *)((const char *)entry + entry_size(entry));
    if (first->next == first->end)
        *first = sorter->heap.items[--sorter->heap.count];
    sift_down(first, sorter->heap.count, 0);
    return entry;
}

void sorter_clear(Sorter *sorter) {
    batch_clear(&sorter->batches[0]);
    batch_clear(&sorter->batches[1]);
    VECTOR_CLEAR(sorter->heap);
}
