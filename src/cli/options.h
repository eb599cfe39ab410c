/* A command's flags and operands. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* A table is an array that ends with a zeroed row. */
struct command_option {
    const char *name;   /* such as "--rate" */
    const char **value; /* NULL beforehand; gets what follows the flag, or its = */
    bool is_switch;     /* it takes no value, and `*value` gets its name */
};

/*
 * Reads the flags, wherever they stand, and moves the operands to argv[1] onwards. Returns their
 * number, or -1 after it has reported bad usage.
 */
int parse_options(int argc, char **argv, const struct command_option *options);

/* Reports bad usage of the command, with a pointer to its help. Returns EXIT_USAGE. */
PRINTF_LIKE(2) int usage_error(const char *command, const char *format, ...);
