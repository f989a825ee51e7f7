#pragma once

#include "store/archive.h"

#define TRACK_LIMIT 256

/* Thinning keeps something of every sampler that has run, so their number needs a bound of its own. Drops the samples
 * of all but the latest, and gives whether there were any. A recording's events all stay. */
bool forget_old_tracks(Archive *archive);
