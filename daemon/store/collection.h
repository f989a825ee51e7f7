#pragma once

#include "store/archive.h"

/* Drops the stacks, actors and images that nothing refers to, and renumbers the rest. */
void collect_garbage(Archive *archive);
