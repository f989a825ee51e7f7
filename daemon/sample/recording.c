#include "sample/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#include "sample/recording_header.h"

#define READ_BYTES ((size_t)128 * 1024)

/* Old recorders mark no rounds, and a pass over 32 full rings is this long. */
#define ROUND_BYTES_MAX ((size_t)16 << 20)

enum {
    RECORD_OWN_FIRST = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_ROUND_END = 68,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

/* What taking a record gives, beside 0 and errors. */
enum {
    ROUND_ENDED = 1,
    INPUT_ENDED = 2
};

typedef struct Magic {
    char text[8];
    uint64_t header_size;
} Magic;

void recording_note_damage(Recording *recording, uint64_t position, const char *what) {
    if (!recording->damage.text[0])
        error_format(&recording->damage, "%s at offset %" PRIu64, what, position);
}

static size_t intake_left(const Intake *intake) {
    return intake->bytes.size - intake->taken;
}

static char *intake_make_room(Intake *intake) {
    buffer_consume(&intake->bytes, intake->taken);
    intake->taken = 0;
    return buffer_reserve(&intake->bytes, READ_BYTES);
}

/* The next record if it is all there, or else NULL. */
static const char *intake_peek(const Intake *intake, Record *header) {
    if (intake_left(intake) < sizeof(*header))
        return NULL;
    const char *next = intake->bytes.data + intake->taken;
    memcpy(header, next, sizeof(*header));
    return intake_left(intake) >= header->size ? next : NULL;
}

/* Gives the number of bytes. */
static ssize_t read_more(Recording *recording) {
    Intake *plain = &recording->plain;
    char *room = intake_make_room(plain);
    if (!room)
        return -ENOMEM;
    ssize_t got = TEMP_FAILURE_RETRY(
        read(recording->fd, room, MIN(READ_BYTES, recording->end - recording->position - plain->bytes.size)));
    plain->bytes.size += (size_t)MAX(got, 0);
    return got < 0 ? negative_errno() : got;
}

static size_t advance(Recording *recording, uint64_t size) {
    size_t step = MIN(size, intake_left(&recording->plain));
    recording->plain.taken += step;
    recording->position += step;
    return step;
}

static int end_input(Recording *recording, bool between_records) {
    if (!recording->unfinished && (!between_records || (!recording->is_pipe && recording->position != recording->end)))
        recording_note_damage(recording, recording->position, "the recording is cut off");
    return INPUT_ENDED;
}

static int skip_payload(Recording *recording, uint64_t size) {
    while ((size -= advance(recording, size)) > 0) {
        ssize_t got = read_more(recording);
        if (got <= 0)
            return got < 0 ? (int)got : end_input(recording, false);
    }
    return 0;
}

/* Gives 1 if it unpacked anything. All compressed records are one stream, and records straddle them. */
static int unpack_more(Recording *recording) {
    char *room = intake_make_room(&recording->unpacked);
    if (!room)
        return -ENOMEM;
    ZSTD_inBuffer in = {recording->packed.data, recording->packed.size, 0};
    ZSTD_outBuffer out = {room, READ_BYTES, 0};
    if (ZSTD_isError(ZSTD_decompressStream(recording->unpacker, &out, &in)))
        return -EBADMSG;
    buffer_consume(&recording->packed, in.pos);
    recording->unpacked.bytes.size += out.pos;
    return in.pos > 0 || out.pos > 0;
}

static int take_compressed(Recording *recording, const Record *record, uint64_t position) {
    const char *body = (const char *)(record + 1);
    uint64_t size = record->size - sizeof(*record);
    if (record->type == RECORD_COMPRESSED_PADDED) {
        if (size < sizeof(size) || *(const uint64_t *)(record + 1) > size - sizeof(size))
            return -EBADMSG;
        size = *(const uint64_t *)(record + 1);
        body += sizeof(size);
    }
    if (!recording->unpacker && !(recording->unpacker = ZSTD_createDCtx()))
        return -ENOMEM;
    recording->packed_position = position;
    recording->is_unpacking = true;
    buffer_add(&recording->packed, body, size);
    return buffer_status(&recording->packed);
}

static int take_own(Recording *recording, const Record *record, uint64_t position) {
    const uint64_t *words = (const uint64_t *)record;
    switch (record->type) {
    case RECORD_ROUND_END:
        return ROUND_ENDED;
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED_PADDED:
        return take_compressed(recording, record, position);
    case RECORD_TRACING_DATA: /* these two are followed by bytes that their size leaves out */
        return record->size < 12 ? -EBADMSG : skip_payload(recording, *(const uint32_t *)(record + 1));
    case RECORD_AUXTRACE:
        return record->size < 16 ? -EBADMSG : skip_payload(recording, words[1]);
    default:
        return recording_take_description(recording, record);
    }
}

/* Since 6.1 perf ends a recording with each event's losses, which the rings' own records have mostly told. */
static void count_losses_once(Recording *recording, const Stream *stream, Record *record) {
    uint64_t *words = (uint64_t *)record;
    if (record->type == PERF_RECORD_LOST && record->size >= 24)
        recording->lost_in_rings += words[2];
    else if (record->type == PERF_RECORD_LOST_SAMPLES && record->size >= 16 && stream->attr.read_format & FORMAT_LOST &&
             record_time(stream, record) == 0) {
        uint64_t told = MIN(words[1], recording->lost_in_rings);
        words[1] -= told;
        recording->lost_in_rings -= told;
    }
}

static int take_kernel_record(Recording *recording, Record *record, uint64_t position, Batch *batch) {
    if (recording->streams.count == 0)
        return record->type == PERF_RECORD_SAMPLE ? -EBADMSG : 0;
    const Stream *stream = recording->streams.items[0];
    uint64_t id = recording->streams.count > 1 ? record_event_id(stream, record) : 0;
    const StreamId *row = id ? dict_find(&recording->stream_ids, &id) : NULL;
    if (id && !row && record->type == PERF_RECORD_SAMPLE) {
        recording_note_damage(recording, position, "a sample belongs to no event");
        return 0;
    }
    stream = row ? row->stream : stream;
    count_losses_once(recording, stream, record);
    batch_commit(batch, stream, position);
    return 0;
}

static int take_record(Recording *recording, const char *bytes, Record header, bool was_packed, Batch *batch) {
    uint64_t position = was_packed ? recording->packed_position : recording->position;
    Record *record = batch_reserve(batch, header.size);
    if (!record)
        return -ENOMEM;
    memcpy(record, bytes, header.size);
    if (was_packed)
        recording->unpacked.taken += header.size;
    else
        advance(recording, header.size);

    /* Newer types are skipped, but none is near this high. */
    int r = header.size < sizeof(header) || header.type == 0 || header.type > UINT8_MAX ? -EBADMSG
            : header.type < RECORD_OWN_FIRST ? take_kernel_record(recording, record, position, batch)
            : was_packed                     ? 0
                                             : take_own(recording, record, position);
    if (r != -EBADMSG)
        return r;
    recording_note_damage(recording, position, "a record is malformed");
    return INPUT_ENDED;
}

static int step(Recording *recording, Batch *batch) {
    Record header;
    const char *bytes = intake_peek(recording->is_unpacking ? &recording->unpacked : &recording->plain, &header);
    if (bytes)
        return take_record(recording, bytes, header, recording->is_unpacking, batch);

    ssize_t got = recording->is_unpacking ? unpack_more(recording) : read_more(recording);
    if (got == -EBADMSG) {
        recording_note_damage(recording, recording->packed_position, "compressed data is malformed");
        return INPUT_ENDED;
    }
    if (got != 0)
        return (int)MIN(got, 0);
    if (!recording->is_unpacking)
        return end_input(recording, intake_left(&recording->plain) + intake_left(&recording->unpacked) == 0);
    recording->is_unpacking = false;
    return 0;
}

int recording_read_round(Recording *recording, Batch *batch) {
    int r = 0;
    while (r == 0 && batch->entries.size < ROUND_BYTES_MAX)
        r = step(recording, batch);
    return r < 0 ? r : r != INPUT_ENDED;
}

/* A file's header points all over it, so one that comes through a pipe is copied first. */
static int spool(Recording *recording, const Magic *magic) {
    FILE *file = tmpfile();
    if (!file)
        return negative_errno();
    char bytes[64 * 1024];
    ssize_t got = fwrite(magic, sizeof(*magic), 1, file) == 1 ? 1 : -1;
    while (got > 0 && (got = read(recording->fd, bytes, sizeof(bytes))) > 0)
        got = fwrite(bytes, (size_t)got, 1, file) == 1 ? 1 : -1;
    int r = got < 0 || fflush(file) != 0 || dup3(fileno(file), recording->fd, O_CLOEXEC) < 0 ? negative_errno() : 0;
    fclose(file);
    return r;
}

int recording_open(Recording *recording, int fd, Error *error) {
    *recording = (Recording){.fd = fd, .end = UINT64_MAX, .stream_ids = DICT_OF(StreamId, stream)};
    Magic magic = {0};
    ssize_t got = 1;
    while (recording->position < sizeof(magic) &&
           (got = read(fd, (char *)&magic + recording->position, sizeof(magic) - recording->position)) > 0)
        recording->position += (size_t)got;
    if (got < 0)
        return errno == EISDIR
                   ? FAIL(error, -EISDIR, "it is a directory; a recording made with --threads is not supported")
                   : negative_errno();
    if (memcmp(magic.text, "2ELIFREP", sizeof(magic.text)) == 0)
        return FAIL(error, -EBADMSG, "it was recorded on a machine of the other byte order, which is not supported");
    if (memcmp(magic.text, "PERFILE2", sizeof(magic.text)) != 0)
        return FAIL(error, -EBADMSG,
                    recording->position == 0 ? "it is empty" : "it is no perf.data: there is no PERFILE2 at offset 0");
    if (got == 0)
        return FAIL(error, -EBADMSG, "the header is cut off at offset %" PRIu64, recording->position);

    recording->is_pipe = magic.header_size == sizeof(magic);
    int r = !recording->is_pipe && lseek(fd, 0, SEEK_CUR) < 0 ? spool(recording, &magic) : 0;
    return r < 0 ? r : recording_read_header(recording, error);
}

void recording_clear(Recording *recording) {
    topology_clear(&recording->topology);
    closep(&recording->fd);
    recording->fd = -1;
    buffer_clear(&recording->plain.bytes);
    buffer_clear(&recording->unpacked.bytes);
    buffer_clear(&recording->packed);
    ZSTD_freeDCtx(TAKE(recording->unpacker));
    VECTOR_FOREACH(stream, recording->streams)
        stream_unref(*stream);
    VECTOR_CLEAR(recording->streams);
    dict_clear(&recording->stream_ids);
    dict_clear(&recording->build_ids);
}
