#pragma once

#include "cli/verbs.h"

/* Bash completion reads the verbs and options from these, by their indentation. */
void help_print_overview(void);
void help_print_verb(const Verb *verb);
