/* One binary's branches and runs, as the tools for profile-guided optimisation read them. */
#pragma once

#include "export/analysis.h"

int analyse_pgo(const Inquiry *inquiry);
