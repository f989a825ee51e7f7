#pragma once

#include "export/analysis.h"

int analyse_top(const Inquiry *inquiry);
