#pragma once

#include "sample/status.h"
#include "store/archive.h"

/* Reads a recording into a new archive, and takes the descriptor. Fails only if
 * nothing can be read: other damage is noted in the archive. */
int replay_load(int fd, const Sources *sources, Omissions omits, Archive **ret, Error *error);

/* Gives a descriptor. "-" is standard input. */
int replay_open(const char *path);

/* The recording's events, as samplers that have ended. */
int replay_describe(const Archive *archive, SamplerStatusList *statuses);
