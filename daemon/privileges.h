/* The main process gives up root and every capability. Capabilities belong to a thread, so both steps come before any
 * other thread starts. */
#pragma once

#include "common/error.h"

/* Keeps the right to bind a low port. */
int privileges_drop_most(Error *error);
int privileges_drop_rest(Error *error);
