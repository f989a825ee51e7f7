#pragma once

#include "store/archive.h"

/* About once a minute, on the thread that makes reports. An open file keeps its disk space and its mount, so one that
 * has had no sample for `idle_ns` gets its samples named and is closed. Also bounds the names that are kept. */
void upkeep_files(Archive *archive, int64_t idle_ns);

/* Forgets idle tasks, which can be asked about again, and frees what has expired. */
void upkeep_memory(Archive *archive);
