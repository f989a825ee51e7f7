/* When the samples fell. */
#pragma once

#include "export/analysis.h"

int analyse_timeline(const Inquiry *inquiry);
