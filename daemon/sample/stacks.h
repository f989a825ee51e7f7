/* From a sample's addresses to locations and stacks. */
#pragma once

#include "sample/decoder.h"

/* Where a sample was taken. */
typedef struct Scene {
    Decoder *decoder;
    Process *process;
    Thread *thread;
    uint64_t who; /* without a detail */
} Scene;

/* `mode` is one of PERF_RECORD_MISC_USER and its kin. */
Location location_of(const Scene *scene, unsigned mode, uint64_t address);

/* Differs whenever location_of() or the number of a stack might. */
uint64_t scene_version(const Scene *scene);

/* The number of the stack of a sample's callers, or a negative errno. */
int64_t stack_of_callers(const Scene *scene, const Sample *sample);
