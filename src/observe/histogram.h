/* Durations, in ten buckets to each power of ten from a microsecond to 100 seconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "observe/counter.h"

/* The first holds only zero, and the last has no bound. */
enum { HISTOGRAM_BUCKETS = 83 };

/* Inclusive. */
extern const int64_t histogram_bounds_ns[HISTOGRAM_BUCKETS];

/* One thread adds to it, and any may read it. */
struct live_histogram {
    struct counter buckets[HISTOGRAM_BUCKETS];
    struct counter sum_us;
    uint64_t spare_ns; /* what does not make a microsecond yet */
};

struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
    uint64_t sum_us;
};

void live_histogram_add(struct live_histogram *live, int64_t duration_ns, uint64_t weight);

/* Each of these three adds to, or takes from, what `total` holds. */
void histogram_gather(struct histogram *total, const struct live_histogram *live);
void histogram_merge(struct histogram *total, const struct histogram *part);
void histogram_subtract(struct histogram *total, const struct histogram *part);

uint64_t histogram_count(const struct histogram *histogram);

/* The duration that `share` of them do not exceed, interpolated in its bucket; 0 if it is empty. */
double histogram_quantile_ns(const struct histogram *histogram, double share);

/* Whether the bound is 1, 2.5 or 5 times a power of ten, as Prometheus's usual ones are. */
bool histogram_bound_is_round(size_t bucket);
