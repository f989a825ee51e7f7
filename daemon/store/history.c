#include "store/history.h"

#include <sys/mman.h>

/* A multiple of every page size. */
#define RELEASE_BYTES ((size_t)64 * 1024)

int history_init(History *history, size_t capacity, int64_t max_age_ns) {
    capacity -= capacity % RELEASE_BYTES;
    void *ring = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ring == MAP_FAILED)
        return negative_errno();
    (void)madvise(ring, capacity, MADV_NOHUGEPAGE);
    *history = (History){.ring = ring, .capacity = capacity, .max_age_ns = max_age_ns};
    return 0;
}

void history_clear(History *history) {
    if (history->ring)
        munmap(history->ring, history->capacity);
    *history = (History){0};
}

void history_restart(History *history, uint64_t position) {
    (void)madvise(history->ring, history->capacity, MADV_DONTNEED);
    history->oldest = history->newest = history->end = position;
    history->released = position - position % RELEASE_BYTES;
    history->count = 0;
}

void history_read(const History *history, uint64_t position, void *target, size_t size) {
    size_t offset = position % history->capacity, first = MIN(size, history->capacity - offset);
    memcpy(target, history->ring + offset, first);
    memcpy((uint8_t *)target + first, history->ring, size - first);
}

static void write_at_end(History *history, const void *source, size_t size) {
    size_t offset = history->end % history->capacity, first = MIN(size, history->capacity - offset);
    memcpy(history->ring + offset, source, first);
    memcpy(history->ring, (const uint8_t *)source + first, size - first);
    history->end += size;
}

static void release_pages(History *history) {
    for (; history->released + RELEASE_BYTES <= history->oldest; history->released += RELEASE_BYTES)
        if (history->end <= history->released + history->capacity) /* not yet written again */
            (void)madvise(history->ring + history->released % history->capacity, RELEASE_BYTES, MADV_DONTNEED);
}

void history_append(History *history, const RecordHeader *header, const void *body) {
    size_t size = sizeof(*header) + header->size;
    while (history->count > 0) {
        RecordHeader oldest;
        history_read(history, history->oldest, &oldest, sizeof(oldest));
        bool expired = header->uptime_ns - oldest.uptime_ns >= history->max_age_ns;
        if (!expired && history->end + size - history->oldest <= history->capacity)
            break;
        history->oldest += sizeof(oldest) + oldest.size;
        history->count--;
        history->evicted += !expired;
    }
    if (size > history->capacity) {
        history->evicted++;
        return;
    }
    history->newest = history->end;
    history->count++;
    write_at_end(history, header, sizeof(*header));
    write_at_end(history, body, header->size);
    release_pages(history);
}
