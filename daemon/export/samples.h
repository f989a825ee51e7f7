#pragma once

#include "export/analysis.h"

int analyse_samples(const Inquiry *inquiry);
