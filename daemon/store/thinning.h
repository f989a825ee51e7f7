/* Makes slices smaller without favouring anything.
 *
 * Heavy rows stay as they are. Light ones are taken in small groups, and one of each group, drawn by weight, stands
 * for it. So a track's weight stays exact, and the share of any function, thread or CPU stays right on average, as if
 * it had been sampled less often. */
#pragma once

#include "store/archive.h"

/* Keeps about `share` of all rows, and thins the largest ledgers first. Gives how many rows went. */
size_t thin_slices(Archive *archive, double share);

/* The same for one ledger, down to about `limit` rows. */
void thin_ledger(Archive *archive, Slice *slice, Ledger ledger, size_t limit);
