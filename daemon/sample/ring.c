#include "sample/ring.h"

#include "kernel/descriptor.h"

/* A ring with less room than this may have turned a record away. */
#define NEARLY_FULL_BYTES 2048

typedef struct LostRecord {
    Record header;
    uint64_t id, count;
    uint64_t trailer[6];
} LostRecord;

static void copy_out(const Ring *ring, uint64_t position, void *target, size_t size) {
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t offset = position & (ring->size - 1), first = MIN(size, ring->size - offset);
    memcpy(target, data + offset, first);
    if (first < size)
        memcpy((char *)target + first, data, size - first);
}

/* The kernel tells of a loss only before a later record, which may never come. Since Linux 6.0 it can be asked. */
static void pass_losses_on(Ring *ring, Batch *batch) {
    uint64_t lost = 0;
    VECTOR_FOREACH(fd, ring->fds) {
        uint64_t reading[2];
        if (ring->stream->attr.read_format == FORMAT_LOST &&
            descriptor_read(*fd, reading, sizeof(reading)) == sizeof(reading))
            lost += reading[1];
    }
    lost = MAX(lost, ring->lost_told);

    Record *room = lost > ring->lost_passed_on ? batch_reserve(batch, sizeof(LostRecord)) : NULL;
    if (room) {
        LostRecord record = {{PERF_RECORD_LOST, 0, sizeof(record)}, .count = lost - ring->lost_passed_on};
        memcpy(room, &record, sizeof(record));
        batch_commit(batch, ring->stream, 0);
        ring->lost_passed_on = lost;
    }
}

void ring_drain(Ring *ring, Batch *batch) {
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE), tail = ring->page->data_tail,
             first = tail;
    if (head == tail || !batch_hold(batch, ring->stream))
        return;

    bool has_lost = false;
    for (Record header, *room; tail < head; tail += header.size) {
        copy_out(ring, tail, &header, sizeof(header));
        if (header.size < sizeof(header) || header.size > MIN(head - tail, ring->size)) {
            tail = head;
            break;
        }
        if (!(room = batch_reserve(batch, header.size)))
            break;
        copy_out(ring, tail, room, header.size);
        if (header.type == PERF_RECORD_LOST && header.size >= offsetof(LostRecord, trailer)) {
            ring->lost_told += ((const LostRecord *)room)->count;
            has_lost = true;
        } else
            batch_commit(batch, ring->stream, 0);
    }
    head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
    if (has_lost || head - first + NEARLY_FULL_BYTES > ring->size)
        pass_losses_on(ring, batch);
}

void ring_skip(Ring *ring) {
    __atomic_store_n(&ring->page->data_tail, __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE),
                     __ATOMIC_RELEASE);
}
