#include "sample/recording_header.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/text.h"
#include "pmu/generic.h"

#define STREAM_LIMIT 4096
#define SECTION_MAX ((uint64_t)64 << 20)
#define ATTR_SIZE_LEAST 64
#define MISC_BUILD_ID_HAS_SIZE BIT(15)

enum {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80
};
enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST_NAME = 3,
    FEATURE_CPU_MODEL = 8,
    FEATURE_EVENTS = 12,
    FEATURE_NODES = 14,
    FEATURE_DIRECTORY = 24,
    FEATURE_CLOCK = 29
};
enum {
    UPDATE_NAME = 2
};

typedef struct Extent {
    uint64_t offset, size;
} Extent;

typedef struct FileHeader {
    uint64_t attr_size;
    Extent attrs, data, unused;
    uint64_t features[4];
} FileHeader;

typedef struct BuildIdRow {
    Digest path;
    BuildId id;
    uint64_t is_ambiguous;
} BuildIdRow;

/* Reading past the end gives zeros, and sets `overrun`. */
typedef struct Bytes {
    const char *at;
    size_t left;
    bool overrun;
} Bytes;

static Bytes take_bytes(Bytes *bytes, uint64_t size) {
    bytes->overrun |= size > bytes->left;
    Bytes part = {bytes->at, MIN(size, bytes->left), false};
    bytes->at += part.left;
    bytes->left -= part.left;
    return part;
}

static uint64_t take_number(Bytes *bytes, size_t size) {
    uint64_t number = 0;
    Bytes part = take_bytes(bytes, size);
    memcpy(&number, part.at, part.left);
    return number;
}

static void copy_text(char *target, size_t size, Bytes text) {
    text_format(target, size, "%.*s", (int)MIN(text.left, size), text.at);
}

static void take_text(Bytes *bytes, char *target, size_t size) {
    copy_text(target, size, take_bytes(bytes, take_number(bytes, sizeof(uint32_t))));
    text_make_printable(target);
}

/* For a recording that names no event. */
static void name_event(const struct perf_event_attr *attr, char *name, size_t size) {
    const char *mode = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
    GenericEvent generic;
    for (size_t i = 0; generic_event_at(i, &generic); i++)
        if (generic.type == attr->type && generic.config == (uint32_t)attr->config) {
            text_format(name, size, "%s%s", generic.name, mode);
            return;
        }
    if (attr->type == PERF_TYPE_RAW)
        text_format(name, size, "r%" PRIx64 "%s", (uint64_t)attr->config, mode);
    else
        text_format(name, size, "type%u/config=0x%" PRIx64 "/%s", attr->type, (uint64_t)attr->config, mode);
}

static int add_stream(Recording *recording, Bytes attr_bytes, Bytes ids) {
    struct perf_event_attr attr = {0};
    char name[EVENT_TEXT_MAX];
    if (attr_bytes.left < ATTR_SIZE_LEAST || recording->streams.count == STREAM_LIMIT)
        return -EBADMSG;
    memcpy(&attr, attr_bytes.at, MIN(attr_bytes.left, sizeof(attr)));
    name_event(&attr, name, sizeof(name));

    Track *track = track_new("", name, &attr);
    Stream *stream = track ? stream_new(&attr, track) : NULL;
    if (track)
        track->rank = (unsigned)recording->streams.count;
    track_unref(track);
    if (!stream || !VECTOR_PUSH(recording->streams, stream)) {
        stream_unref(stream);
        return -ENOMEM;
    }
    while (ids.left >= sizeof(uint64_t)) {
        StreamId *row = dict_get(&recording->stream_ids, &(uint64_t){take_number(&ids, sizeof(uint64_t))});
        if (!row)
            return -ENOMEM;
        row->stream = stream;
    }
    return 0;
}

static void rename_stream(Recording *recording, uint64_t id, size_t index, const char *name) {
    const StreamId *row = dict_find(&recording->stream_ids, &id);
    const Stream *stream = row                                ? row->stream
                           : index < recording->streams.count ? recording->streams.items[index]
                                                              : NULL;
    if (stream && name[0]) {
        TEXT_COPY(stream->track->event, name);
        text_make_printable(stream->track->event);
    }
}

static void take_event_names(Recording *recording, Bytes *bytes) {
    uint64_t count = take_number(bytes, sizeof(uint32_t)), attr_size = take_number(bytes, sizeof(uint32_t));
    for (size_t i = 0; i < count && !bytes->overrun; i++) {
        char name[EVENT_TEXT_MAX];
        take_bytes(bytes, attr_size);
        uint64_t id_count = take_number(bytes, sizeof(uint32_t));
        take_text(bytes, name, sizeof(name));
        Bytes ids = take_bytes(bytes, id_count * sizeof(uint64_t));
        if (!bytes->overrun)
            rename_stream(recording, take_number(&ids, sizeof(uint64_t)), i, name);
    }
}

static int take_build_id(Recording *recording, Bytes *bytes) {
    char path[PATH_MAX];
    take_bytes(bytes, sizeof(uint32_t));
    uint64_t misc = take_number(bytes, sizeof(uint16_t)), size = take_number(bytes, sizeof(uint16_t));
    Bytes body = take_bytes(bytes, size - sizeof(Record));
    take_bytes(&body, sizeof(int32_t));
    Bytes id = take_bytes(&body, BUILD_ID_MAX + 4);
    bytes->overrun |= body.overrun;
    if (bytes->overrun)
        return 0;
    copy_text(path, sizeof(path), body);

    /* perf names the kernel by its vmlinux if it found one. */
    bool is_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL && strstr(path, "vmlinu");
    Digest digest = digest_of_text(is_kernel ? KERNEL_NAME : path, 0);
    BuildIdRow *row = dict_get(&recording->build_ids, &digest);
    if (!row)
        return -ENOMEM;
    BuildId found = build_id_make(id.at, misc & MISC_BUILD_ID_HAS_SIZE ? (uint8_t)id.at[BUILD_ID_MAX] : BUILD_ID_MAX);
    row->is_ambiguous |= row->id.size > 0 && !build_id_equal(&row->id, &found);
    row->id = found;
    return 0;
}

BuildId recording_build_id(Recording *recording, const char *path) {
    Digest digest = digest_of_text(path, 0);
    const BuildIdRow *row = dict_find(&recording->build_ids, &digest);
    return row && !row->is_ambiguous ? row->id : (BuildId){0};
}

static int take_nodes(Topology *topology, Bytes *bytes) {
    for (uint64_t count = take_number(bytes, sizeof(uint32_t)); count > 0 && !bytes->overrun; count--) {
        char list[4 * CPU_LIMIT];
        CpuMask cpus = {0};
        int32_t node = (int32_t)take_number(bytes, sizeof(uint32_t));
        take_bytes(bytes, 2 * sizeof(uint64_t));
        take_text(bytes, list, sizeof(list));
        (void)cpu_mask_parse(&cpus, list);
        CPU_MASK_FOREACH(cpu, &cpus) {
            while (topology->cpus.count <= (size_t)cpu)
                if (!VECTOR_PUSH(topology->cpus, (TopologyCpu){.place = PLACE_HOST}))
                    return -ENOMEM;
            topology->cpus.items[cpu].place.node = node;
            cpu_mask_set(&topology->online, cpu);
        }
    }
    return 0;
}

static int take_feature(Recording *recording, uint64_t feature, Bytes bytes) {
    int r = 0;
    if (feature == FEATURE_HOST_NAME)
        take_text(&bytes, recording->host.name, sizeof(recording->host.name));
    if (feature == FEATURE_CPU_MODEL)
        take_text(&bytes, recording->host.cpu_model, sizeof(recording->host.cpu_model));
    if (feature == FEATURE_EVENTS)
        take_event_names(recording, &bytes);
    if (feature == FEATURE_NODES)
        r = take_nodes(&recording->topology, &bytes);
    while (feature == FEATURE_BUILD_IDS && r == 0 && bytes.left > 0 && !bytes.overrun)
        r = take_build_id(recording, &bytes);
    if (feature == FEATURE_CLOCK) {
        take_bytes(&bytes, 2 * sizeof(uint32_t));
        uint64_t wall_ns = take_number(&bytes, sizeof(uint64_t)), clock_ns = take_number(&bytes, sizeof(uint64_t));
        if (MAX(wall_ns, clock_ns) < INT64_MAX / 2)
            recording->clock_offset_ns = (int64_t)wall_ns - (int64_t)clock_ns;
    }
    return r == 0 && bytes.overrun ? -EBADMSG : r;
}

int recording_take_description(Recording *recording, const Record *record) {
    Bytes body = {(const char *)(record + 1), record->size - sizeof(*record), false}, peek = body;
    char name[EVENT_TEXT_MAX];
    switch (record->type) {
    case RECORD_ATTR: {
        take_bytes(&peek, offsetof(struct perf_event_attr, size));
        uint64_t size = take_number(&peek, sizeof(uint32_t));
        Bytes attr = take_bytes(&body, MAX(size, ATTR_SIZE_LEAST));
        return body.overrun ? -EBADMSG : add_stream(recording, attr, body);
    }
    case RECORD_BUILD_ID:
        return take_feature(recording, FEATURE_BUILD_IDS, (Bytes){(const char *)record, record->size, false});
    case RECORD_EVENT_UPDATE:
        if (take_number(&body, sizeof(uint64_t)) == UPDATE_NAME) {
            uint64_t id = take_number(&body, sizeof(uint64_t));
            copy_text(name, sizeof(name), body);
            rename_stream(recording, id, SIZE_MAX, name);
        }
        return 0;
    case RECORD_FEATURE: {
        uint64_t feature = take_number(&body, sizeof(uint64_t));
        return take_feature(recording, feature, body);
    }
    default:
        return 0;
    }
}

static int read_extent(const Recording *recording, Extent extent, Buffer *buffer, Bytes *ret) {
    buffer->size = 0;
    char *room = extent.size <= SECTION_MAX ? buffer_reserve(buffer, extent.size) : NULL;
    if (!room || pread(recording->fd, room, extent.size, (off_t)extent.offset) != (ssize_t)extent.size)
        return buffer->failed ? -ENOMEM : -EBADMSG;
    *ret = (Bytes){room, extent.size, false};
    return 0;
}

static int read_attrs(Recording *recording, const FileHeader *header) {
    CLEANUP(buffer_clear) Buffer attrs = {0}, ids = {0};
    Bytes rest, id_bytes;
    uint64_t ids_size = 0;
    int r = header->attr_size > sizeof(Extent) ? read_extent(recording, header->attrs, &attrs, &rest) : -EBADMSG;
    while (r == 0 && rest.left >= header->attr_size) {
        Bytes attr = take_bytes(&rest, header->attr_size - sizeof(Extent));
        Extent extent;
        memcpy(&extent, take_bytes(&rest, sizeof(extent)).at, sizeof(extent));
        r = read_extent(recording, extent, &ids, &id_bytes);
        if (r == 0)
            r = (ids_size += extent.size) > SECTION_MAX ? -EBADMSG : add_stream(recording, attr, id_bytes);
    }
    return r == 0 && recording->streams.count == 0 ? -EBADMSG : r;
}

static int read_features(Recording *recording, const FileHeader *header) {
    static const uint64_t wanted = BIT(FEATURE_BUILD_IDS) | BIT(FEATURE_HOST_NAME) | BIT(FEATURE_CPU_MODEL) |
                                   BIT(FEATURE_EVENTS) | BIT(FEATURE_NODES) | BIT(FEATURE_CLOCK);
    CLEANUP(buffer_clear) Buffer buffer = {0};
    struct stat status;
    if (fstat(recording->fd, &status) < 0)
        return negative_errno();
    if ((uint64_t)status.st_size < recording->end)
        return 0; /* the cut is found among the records */

    uint64_t position = recording->end;
    for (uint64_t rest = header->features[0]; rest; position += sizeof(Extent)) {
        unsigned feature = bit_pop(&rest);
        Extent extent = {0};
        Bytes bytes;
        bool listed = pread(recording->fd, &extent, sizeof(extent), (off_t)position) == sizeof(extent);
        int r = listed && extent.offset + extent.size <= (uint64_t)status.st_size ? 0 : -EBADMSG;
        if (r == 0 && wanted & BIT(feature) && (r = read_extent(recording, extent, &buffer, &bytes)) == 0)
            r = take_feature(recording, feature, bytes);
        if (r == -EBADMSG)
            recording_note_damage(recording, listed ? extent.offset : position,
                                  "a section after the samples is cut off or malformed");
        else if (r < 0)
            return r;
    }
    return 0;
}

int recording_read_header(Recording *recording, Error *error) {
    FileHeader header;
    recording->build_ids = DICT_OF(BuildIdRow, id);
    if (recording->is_pipe)
        return 0;
    if (pread(recording->fd, &header, sizeof(header), (off_t)recording->position) != sizeof(header))
        return FAIL(error, -EBADMSG, "the header is cut off after offset %" PRIu64, recording->position);
    if (header.features[0] & BIT(FEATURE_DIRECTORY))
        return FAIL(error, -EBADMSG, "this is part of a recording made with --threads, which is not supported");
    int r = read_attrs(recording, &header);
    if (r == -EBADMSG)
        return FAIL(error, r, "the list of events at offset %" PRIu64 " is cut off or malformed", header.attrs.offset);
    if (r < 0)
        return r;

    recording->unfinished = header.data.size == 0;
    recording->position = header.data.offset;
    recording->end = recording->unfinished ? UINT64_MAX : header.data.offset + MIN(header.data.size, INT64_MAX);
    if (lseek(recording->fd, (off_t)header.data.offset, SEEK_SET) < 0)
        return FAIL(error, -EBADMSG, "the samples cannot be at offset %" PRIu64, header.data.offset);
    return recording->unfinished ? 0 : read_features(recording, &header);
}
