/* A message for the user, which travels beside a negative errno. */
#pragma once

#include "common/base.h"

typedef struct Error {
    char text[512];
} Error;

void error_format(Error *error, const char *format, ...) PRINTF(2, 3);

/* Fills in the message and yields `code`. */
#define FAIL(error, code, ...) (error_format(error, __VA_ARGS__), (code))

/* The message, or the text of `code` where the failure left none. */
const char *error_text(const Error *error, int code);
