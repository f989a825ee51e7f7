/* The records that are no samples. */
#pragma once

#include "sample/decoder.h"

typedef struct CgroupId {
    uint64_t id;
    CgroupPath *path;
} CgroupId;

int sideband_take(Decoder *decoder, const Stream *stream, const Record *record);
