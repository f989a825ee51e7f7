/* What callers ask for, as transactions; and the ending of what they asked for a time. */
#pragma once

#include "manager.h"

/* Fills in the manager's controls, and adds the loop's sources. */
int commands_set_up(Manager *manager);
