#include "store/replay.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/text.h"
#include "sample/recording.h"

typedef struct Replay {
    Recording recording;
    Sorter sorter;
    Batch batch;
    Archive *archive;
    bool has_samples;
} Replay;

static void replay_clear(Replay *replay) {
    archive_free(replay->archive);
    sorter_clear(&replay->sorter);
    batch_clear(&replay->batch);
    recording_clear(&replay->recording);
}

static void note_time(Replay *replay, int64_t time_ns) {
    Slice *open = &replay->archive->open;
    if (!replay->has_samples)
        open->start_ns = time_ns;
    replay->has_samples = true;
    if (!replay->archive->decoder.omits.times)
        archive_advance(replay->archive, time_ns);
    open->end_ns = MAX(open->end_ns, time_ns + 1);
}

static int decode_round(Replay *replay, bool is_last) {
    Archive *archive = replay->archive;
    int r = sorter_add(&replay->sorter, &replay->batch, is_last ? UINT64_MAX : 0);
    for (const Entry *entry; r == 0 && (entry = sorter_next(&replay->sorter));) {
        if (entry->record.type == PERF_RECORD_SAMPLE)
            note_time(replay, (int64_t)entry->time);
        r = decoder_take(&archive->decoder, entry);
        if (r == -EBADMSG) {
            recording_note_damage(&replay->recording, entry->position, "a record's fields do not fit it");
            r = 0;
        }
    }
    archive_settle(archive);
    return r;
}

/* The samples' clock starts anywhere. Unless the recording ties it to the wall's, they end when the file was written.
 */
static int set_clock(Replay *replay) {
    Archive *archive = replay->archive;
    struct stat status;
    int64_t end_ns = clock_ns(CLOCK_REALTIME), offset_ns = replay->recording.clock_offset_ns;
    if (fstat(replay->recording.fd, &status) < 0)
        return negative_errno();
    if (S_ISREG(status.st_mode) && status.st_mtime > 0 && status.st_mtime <= end_ns / NS_PER_SECOND)
        end_ns = status.st_mtime * NS_PER_SECOND;
    archive_shift(archive, offset_ns ? offset_ns : (end_ns - archive->open.end_ns) / NS_PER_SECOND * NS_PER_SECOND);
    archive->end_ns = archive->open.end_ns;
    return 0;
}

/* In a pipe, build ids may come after the mappings. */
static void give_build_ids(Replay *replay) {
    VECTOR_FOREACH(image, replay->archive->pool.images.list)
        if (*image && (*image)->key.build_id.size == 0)
            (*image)->key.build_id = recording_build_id(
                &replay->recording, (*image)->key.kind == IMAGE_KERNEL ? KERNEL_NAME : (*image)->path);
}

int replay_load(int fd, const Sources *sources, Omissions omits, Archive **ret, Error *error) {
    CLEANUP(replay_clear) Replay replay = {0};
    int r = recording_open(&replay.recording, fd, error);
    if (r < 0)
        return r;
    Archive *archive = replay.archive = archive_new(sources, 0);
    if (!archive)
        return -ENOMEM;

    archive->decoder.omits = omits;
    archive->decoder.stream_ids = &replay.recording.stream_ids;
    for (int more = 1; more > 0 && r == 0;) {
        more = recording_read_round(&replay.recording, &replay.batch);
        r = more < 0 ? more : decode_round(&replay, more == 0);
    }
    if (r < 0)
        return r;

    decoder_clear(&archive->decoder);
    if ((r = set_clock(&replay)) < 0)
        return r;
    give_build_ids(&replay);
    ARCHIVE_FOREACH(slice, archive)
        slice_seal(slice);
    dict_seal(&archive->pool.stacks);
    if (!VECTOR_RESERVE(archive->tracks, replay.recording.streams.count + 1))
        return -ENOMEM;
    VECTOR_FOREACH(stream, replay.recording.streams)
        if ((*stream)->track->lifetime.samples > 0 && VECTOR_PUSH(archive->tracks, (*stream)->track))
            track_ref((*stream)->track);
    VECTOR_FOREACH(stream, replay.recording.streams)
        archive->has_spe |= strstr((*stream)->track->event, "arm_spe") != NULL;
    SWAP(archive->topology, replay.recording.topology);
    archive->host = replay.recording.host;
    archive->damage = replay.recording.damage;
    *ret = TAKE(replay.archive);
    return 0;
}

int replay_open(const char *path) {
    int fd = streq(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? negative_errno() : fd;
}

int replay_describe(const Archive *archive, SamplerStatusList *statuses) {
    VECTOR_FOREACH(track, archive->tracks) {
        SamplerStatus status = {.track = *track, .state = STATE_EXITED, .published = true};
        TEXT_FORMAT(status.name, "recorded-%u", (*track)->rank);
        if (!VECTOR_PUSH(*statuses, status))
            return -ENOMEM;
        track_ref(*track);
    }
    return 0;
}
