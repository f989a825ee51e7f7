/* /tmp/perf-PID.map: a line "START SIZE NAME" for each piece of code that a JIT compiler has made. */
#pragma once

#include "symbol/symbols.h"

/* Code is replaced, so the last line for an address wins, and each symbol found stands for one address. */
int jit_map_find(int fd, const Addresses *wanted, Symbols *found);
