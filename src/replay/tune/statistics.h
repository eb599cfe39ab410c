/* The statistics of tuning. Functions that take values reorder them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { PARTS_PER_MILLION = 1000000, FENCE_VALUES_MIN = 8 };

/* The value that `rank` others are above or equal to: rank 0 is the greatest. */
double ranked_value(double *values, size_t count, size_t rank);

/* How many of `count` may be touched if a share of them is not. */
size_t allowance(size_t count, uint32_t share_ppm);

/*
 * Above this a value of the top twentieth does not belong with the others: it is beyond a gap of
 * three times, or it is twice the greatest value that the tail predicts. The tail is taken to fall
 * as a power law, as steeply as it does below that twentieth. `unit` is what one request adds. With
 * fewer than FENCE_VALUES_MIN values the fence is infinite.
 */
double outlier_fence(double *values, size_t count, double unit);

/* With 95% confidence the true share is at least this (Wilson's bound, one-sided). */
double share_lower_bound(size_t successes, size_t trials);
