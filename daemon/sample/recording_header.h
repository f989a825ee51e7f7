/* What a recording says about its events and its machine: in a file's header, or in a pipe's first records. */
#pragma once

#include "sample/recording.h"

int recording_read_header(Recording *recording, Error *error);

/* For a record of one of perf's own types. -EBADMSG if it is malformed. */
int recording_take_description(Recording *recording, const Record *record);
