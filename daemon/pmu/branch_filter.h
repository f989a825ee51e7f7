/* The words of Branches=, and their bits in branch_sample_type. */
#pragma once

#include "common/base.h"

#define BRANCH_FILTER_CHOICES "any, call, return, indirect, conditional or call-stack, with user or kernel; or no"

int branch_filter_parse(const char *text, uint64_t *ret);

/* The word for one bit, or NULL. */
const char *branch_filter_word(uint64_t bit);
