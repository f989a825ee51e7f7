/* What the daemon itself costs. */
#pragma once

#include "export/backend.h"

/* CPU time is always fresh. The rest costs as much as a whole scrape, so it may be five seconds old. */
Usage usage_measure(void);
