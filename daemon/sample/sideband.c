#include "sample/sideband.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "common/text.h"

#define SWEEP_EXITS_LEAST 2048
#define MISC_LOST_BY_FILTER BIT(15)

typedef struct MmapBody {
    int32_t pid, tid;
    uint64_t address, length, offset;
    /* MMAP2 alone */
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, padding[3], build_id[BUILD_ID_MAX];
        };
    };
    uint32_t protection, flags;
} MmapBody;

typedef struct TaskBody {
    int32_t pid, parent_pid, tid, parent_tid;
} TaskBody;

typedef struct KsymbolBody {
    uint64_t address;
    uint32_t length;
    uint16_t type, flags;
} KsymbolBody;

/* The string that follows `fixed_size` bytes of the body, or NULL. */
static const char *text_of(const Record *record, size_t fixed_size) {
    const char *text = (const char *)(record + 1) + fixed_size;
    size_t before = sizeof(*record) + fixed_size;
    return record->size > before && memchr(text, '\0', record->size - before) ? text : NULL;
}

static int take_mmap(Decoder *decoder, const Record *record) {
    const MmapBody *body = (const MmapBody *)(record + 1);
    bool is_long = record->type == PERF_RECORD_MMAP2;
    const char *path = text_of(record, is_long ? sizeof(*body) : offsetof(MmapBody, major));
    if (!path)
        return -EBADMSG;

    MappingNews news = {
        .start = body->address,
        .end = body->address + MIN(body->length, UINT64_MAX - body->address),
        .offset = body->offset,
        .executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
        .path = path,
        .shared = is_long && body->flags & MAP_SHARED,
    };
    /* Once another tool asks for build ids, the kernel sets their flag in everybody's records. That is why no sampler
     * asks for them. */
    if (is_long && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID && !decoder->inspector)
        news.key.build_id = build_id_make(body->build_id, body->build_id_size);
    else if (is_long)
        news.key = (ImageKey){
            .device = makedev(body->major, body->minor), .inode = body->inode, .generation = body->generation};

    char undeleted[PATH_MAX];
    if (decoder->inspector && text_ends_with(path, " (deleted)") &&
        TEXT_FORMAT(undeleted, "%.*s", (int)(strlen(path) - strlen(" (deleted)")), path))
        news.path = undeleted;

    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL)
        return tasks_map_kernel(&decoder->tasks, &decoder->pool->images, &news);
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return 0;
    Process *process =
        tasks_thread(&decoder->tasks, body->pid, body->tid) ? tasks_process(&decoder->tasks, body->pid) : NULL;
    int r = process ? process_map(process, &decoder->pool->images, &news) : -ENOMEM;
    if (r == -E2BIG && decoder->inspector) { /* most have been unmapped since */
        process_inherit(process, NULL);
        process->described = false;
    }
    return r == -E2BIG ? 0 : r;
}

static int take_comm(Decoder *decoder, const Record *record) {
    const int32_t *ids = (const int32_t *)(record + 1);
    const char *name = text_of(record, 2 * sizeof(*ids));
    return name ? tasks_rename(&decoder->tasks, ids[0], ids[1], name, record->misc & PERF_RECORD_MISC_COMM_EXEC)
                : -EBADMSG;
}

static int take_task(Decoder *decoder, const Record *record) {
    const TaskBody *body = (const TaskBody *)(record + 1);
    Tasks *tasks = &decoder->tasks;
    if (record->size < sizeof(*record) + sizeof(*body))
        return -EBADMSG;
    /* perf flags the forks that it makes up for running tasks, whose mappings it lists itself. */
    if (record->type == PERF_RECORD_FORK)
        return tasks_fork(tasks, body->pid, body->tid, body->parent_pid, body->parent_tid,
                          !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
    tasks_exit(tasks, body->tid);
    if (tasks->exits > MAX(SWEEP_EXITS_LEAST, tasks->threads.count / 4))
        tasks_sweep(tasks, false);
    return 0;
}

static int take_ksymbol(Decoder *decoder, const Record *record) {
    const KsymbolBody *body = (const KsymbolBody *)(record + 1);
    const char *name = text_of(record, sizeof(*body));
    if (!name)
        return -EBADMSG;
    Mapping mapping = {.start = body->address, .end = body->address + body->length};
    char printable[SYMBOL_NAME_MAX];
    TEXT_COPY(printable, name);
    text_make_printable(printable);
    if (!(body->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
        mapping.image = images_get(&decoder->pool->images, &(ImageKey){.kind = IMAGE_BPF}, printable);
    return space_map(&decoder->tasks.kernel, mapping) == -ENOMEM ? -ENOMEM : 0;
}

static int take_cgroup(Decoder *decoder, const Record *record) {
    const char *path = text_of(record, sizeof(uint64_t));
    if (!path)
        return -EBADMSG;
    CgroupId *row = dict_get(&decoder->cgroup_ids, record + 1);
    if (!row)
        return -ENOMEM;
    cgroup_unref(row->path);
    row->path = pool_cgroup(decoder->pool, path);
    return 0;
}

static int take_loss(Decoder *decoder, const Stream *stream, const Record *record) {
    size_t index = record->type == PERF_RECORD_LOST ? 2 : 1;
    if (record->size < (index + 1) * sizeof(uint64_t))
        return -EBADMSG;
    if (decoder->inspector && stream->attr.mmap)
        tasks_distrust(&decoder->tasks);
    if (stream->track && !(record->misc & MISC_LOST_BY_FILTER))
        decoder_tally(decoder, stream->track)->lost += ((const uint64_t *)record)[index];
    return 0;
}

int sideband_take(Decoder *decoder, const Stream *stream, const Record *record) {
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return take_mmap(decoder, record);
    case PERF_RECORD_COMM:
        return take_comm(decoder, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return take_task(decoder, record);
    case PERF_RECORD_KSYMBOL:
        return take_ksymbol(decoder, record);
    case PERF_RECORD_CGROUP:
        return take_cgroup(decoder, record);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        return take_loss(decoder, stream, record);
    case PERF_RECORD_THROTTLE:
        if (stream->track)
            decoder_tally(decoder, stream->track)->throttled++;
        return 0;
    default:
        return 0;
    }
}
