/* A sample's last-branch records. */
#pragma once

#include "sample/stacks.h"

#define CHAIN_WORDS_MAX 256

int branches_add(const Scene *scene, const Stream *stream, const Sample *sample, Track *track);

/* In call-stack mode the records are the user's callers. Points the sample's chain at `chain`, which has them in place
 * of those from frame pointers. */
void branches_make_chain(Sample *sample, uint64_t chain[static CHAIN_WORDS_MAX]);
