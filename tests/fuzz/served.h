#pragma once

#include "export/backend.h"

/* A few intervals of the scripted kernel, and the samples of the recording that FUZZ_RECORDING names. */
const Backend *served_backend(void);
