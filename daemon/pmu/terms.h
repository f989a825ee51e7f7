/* The part between the slashes of pmu/term=value,.../, encoded as the PMU's sysfs files say. */
#pragma once

#include "pmu/event.h"

/* Splits name= off from the other terms. Both outputs have EVENT_TEXT_MAX bytes. */
int terms_take_name(char *terms, char *name, char *others, Error *error);

int terms_resolve(const Machine *machine, const char *pmu_name, const char *terms, Event *event, Error *error);
