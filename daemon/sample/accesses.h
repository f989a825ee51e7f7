/* From a sample of a load, a store or a page fault to the rows about memory. */
#pragma once

#include "sample/stacks.h"

int accesses_add(const Scene *scene, const Stream *stream, const Sample *sample);
