/* Asks the opener about running tasks, at their first sample. */
#pragma once

#include "sample/decoder.h"

extern const Inspector live_inspector;
extern const Sources live_sources;
