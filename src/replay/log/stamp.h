/* Times and numbers as logs write them. */
#pragma once

#include "base/span.h"

struct stamp {
    int64_t time_us;
    bool whole_second;
    bool zoned; /* otherwise it was taken as UTC */
};

/* 10/Oct/2000:13:55:36 or 2000-10-10T13:55:36, with any fraction and zone. From 1970 to 2199. */
MUST_USE bool stamp_parse(span text, struct stamp *stamp);

/* A number of seconds, or of milli-, micro- or nanoseconds, since 1970: its size tells which. */
MUST_USE bool stamp_parse_epoch(span text, struct stamp *stamp);

/* A number that is not negative, in JSON's notation, times 10 to the `power`, rounded down. */
MUST_USE bool decimal_parse(span text, int power, int64_t *value);
