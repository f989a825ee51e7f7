/* A perf.data file or pipe. */
#pragma once

#include "common/debug_files.h"
#include "common/error.h"
#include "common/hash.h"
#include "pmu/host.h"
#include "sample/decoder.h"

/* Bytes on their way to being records. */
typedef struct Intake {
    Buffer bytes;
    size_t taken;
} Intake;

typedef struct Recording {
    int fd;
    bool is_pipe;    /* in its format, whatever the descriptor is */
    bool unfinished; /* perf was killed before it wrote the header */
    uint64_t position, end;
    Intake plain, unpacked;
    struct ZSTD_DCtx_s *unpacker;
    Buffer packed; /* what is left of a compressed record */
    uint64_t packed_position;
    bool is_unpacking;

    VECTOR(Stream *) streams;
    Dict stream_ids, build_ids;
    uint64_t lost_in_rings;
    Host host;
    Topology topology;
    int64_t clock_offset_ns; /* from the samples' clock to the wall's, or 0 */
    Error damage;            /* the first that was found */
} Recording;

/* Takes the descriptor, also when it fails. */
int recording_open(Recording *recording, int fd, Error *error);
void recording_clear(Recording *recording);

/* Reads one pass of the recorder over its rings. Gives 1 if more may follow. Damage ends the reading, and is no
 * failure. */
int recording_read_round(Recording *recording, Batch *batch);

void recording_note_damage(Recording *recording, uint64_t position, const char *what);

/* None if the recording has several for the path. */
BuildId recording_build_id(Recording *recording, const char *path);
