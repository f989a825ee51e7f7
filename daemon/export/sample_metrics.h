/* The samplers' families. They name no function unless TopFunctions= asks for it. */
#pragma once

#include "export/backend.h"

void sample_metrics_write(Buffer *out, const Backend *backend, const Roster *roster);

/* Takes long, so it is made ahead of the scrapes, on the analyst's thread. */
int sample_metrics_write_top(Buffer *out, Archive *archive, const Roster *roster);
