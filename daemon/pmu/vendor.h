/* The names that the makers of CPUs give their events, through libpfm4. Its tables take megabytes, so it is loaded
 * when a name first needs it. */
#pragma once

#include "pmu/event.h"

/* Call before there are threads. */
void vendor_prepare(void);

/* False if the name does not look like one of those. */
bool vendor_resolve(const Machine *machine, const char *name, Event *event);

/* Those of this CPU's cores. Stops at the visitor's first failure. */
typedef int VendorVisitor(const char *name, const char *description, void *userdata);
int vendor_walk(VendorVisitor *visit, void *userdata);
