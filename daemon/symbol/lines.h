/* Source lines, from DWARF. They are read for the few places that a report shows, and not kept. */
#pragma once

#include "symbol/binary.h"
#include "symbol/symbols.h"

/* Each symbol found stands for one address, and its name reads "FILE:LINE". */
int lines_find(const Binary *binary, const Addresses *wanted, Symbols *found);
