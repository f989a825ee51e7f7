/* The compact form in which the history keeps a group's interval: a few bytes a cell, where a Cell has 64. */
#pragma once

#include "store/frame.h"

/* The most that packing_end_interval() can write. */
size_t packing_bound(const Totals *totals);

/* Packs what was counted since the last interval, and starts the next. The caller holds the totals' lock. Gives the
 * end of what it wrote. */
uint8_t *packing_end_interval(Totals *totals, uint8_t *out);

int packing_unpack(const uint8_t *data, size_t size, Rows *rows);
