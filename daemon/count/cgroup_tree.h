/* The cgroups that exist now. Those that run are found by BPF, so this is for the idle ones. */
#pragma once

#include "common/string_list.h"

/* Appends their paths. None unless the root of the v2 hierarchy is mounted somewhere. */
int cgroup_tree_list(StringList *paths);
