/* Rates and durations as people write them. Letter case and spaces change nothing. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#define SECOND_US INT64_C(1000000)
#define DAY_US (86400 * SECOND_US)

/* The exact range. Both keep every stored number below 2^53, where Lua and JavaScript are exact. */
#define COUNT_MAX UINT64_C(1000000000000000)
#define DURATION_MAX_US (36525 * DAY_US)

/* A period of exactly one of these can follow a calendar. */
enum calendar_unit { CALENDAR_NONE, CALENDAR_DAY, CALENDAR_WEEK, CALENDAR_MONTH };

/* count/divisor for each period: 2.5/s has count 25 and divisor 10. */
struct rate {
    uint64_t count;
    uint64_t divisor;  /* 1 exactly when the count is whole */
    int64_t period_us; /* a month is 30 days here */
    enum calendar_unit calendar;
};

/* Reads 5/s, 0.5/s, 5/15min, 100/day, 10r/s, 100 per minute and the like. */
MUST_USE bool rate_parse(span text, struct rate *rate, struct error *error);

/* Reads 100ms, 1.5s, 2 hours, 1h30m and the like, to the microsecond. Only 0 needs no unit. */
MUST_USE bool duration_parse(span text, int64_t *duration_ns, struct error *error);
