#pragma once

#include "export/analysis.h"

int analyse_blocks(const Inquiry *inquiry);
