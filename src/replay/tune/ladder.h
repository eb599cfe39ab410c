/* Round rates, each about a quarter above the one before, from 1/day up. */
#pragma once

#include "limit/rate.h"

enum { LADDER_RUNGS = 140 };

struct ladder {
    struct rate rungs[LADDER_RUNGS];
};

struct ladder ladder_build(void);

/* The lowest rung at or above that many a second, or else the highest. */
size_t ladder_find(const struct ladder *ladder, double per_second);

static inline double rate_per_second(struct rate rate) {
    return (double)rate.count * (double)SECOND_US / ((double)rate.divisor * (double)rate.period_us);
}
