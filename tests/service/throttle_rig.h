/* CL.THROTTLE from its bytes to its reply's, on a clock that the test sets. */
#pragma once

#include "service/resp/throttle.h"

/* `line` is an inline command's arguments. The reply lasts until the next call. */
span throttle_at(struct table *table, const char *line, int64_t elapsed_ns);

/* The reply that holds these integers; it lasts until the next call. */
const char *cell_reply(const int64_t numbers[static 5]);
