#pragma once

#include "store/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* They find no file, so no input reaches beyond itself. */
extern const Sources no_sources;

void run_every_analysis(Archive *archive);
