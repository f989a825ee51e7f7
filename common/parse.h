/* Values as people type them. Each parser takes the whole text or fails with -EINVAL or -ERANGE. */
#pragma once

#include "common/base.h"

/* Decimal, or hexadecimal after 0x. */
int parse_number(const char *text, uint64_t *ret);
int parse_boolean(const char *text, bool *ret);

/* "1min 30s", "2.5s", "500ms"; a bare number is seconds. */
int parse_duration(const char *text, int64_t *ret_ns);

/* "512K", "1.5G", "32MiB"; a bare number is bytes. */
int parse_size(const char *text, int64_t *ret_bytes);

/* "0.5%", in parts per million. */
int parse_percent(const char *text, int64_t *ret_ppm);
