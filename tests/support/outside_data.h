/* Other projects' test data, which lives beside the checkout and may be absent. */
#pragma once

#include <stdio.h>

/* A test program's exit status when it could not run; ctest then lists it as skipped. */
enum { EXIT_SKIPPED = 77 };

/* Opens ../shared/data/NAME. Without it, says so and ends the program with EXIT_SKIPPED. */
FILE *open_outside_data_or_skip(const char *name);
