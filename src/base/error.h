/* A message for a person: what is wrong and what would be right. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

enum { ERROR_MAX_LENGTH = 255 };

struct error {
    char message[ERROR_MAX_LENGTH + 1];
};

/* Always returns false, so that a failing function can end with `return error_set(...)`. */
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);
