/* The cache lines that cores fight over. */
#pragma once

#include "export/analysis.h"

int analyse_cache_lines(const Inquiry *inquiry);
