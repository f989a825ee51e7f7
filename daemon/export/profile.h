#pragma once

#include "export/analysis.h"

int analyse_profile(const Inquiry *inquiry);
