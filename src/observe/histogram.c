#include "observe/histogram.h"

#include "base/clock.h"

#define DECADE(tenth)                                                                              \
    12 * INT64_C(tenth), 15 * INT64_C(tenth), 20 * INT64_C(tenth), 25 * INT64_C(tenth),            \
        30 * INT64_C(tenth), 40 * INT64_C(tenth), 50 * INT64_C(tenth), 60 * INT64_C(tenth),        \
        80 * INT64_C(tenth), 100 * INT64_C(tenth)

const int64_t histogram_bounds_ns[HISTOGRAM_BUCKETS] = {0,
                                                        MICROSECOND_NS,
                                                        DECADE(100),
                                                        DECADE(1000),
                                                        DECADE(10000),
                                                        DECADE(100000),
                                                        DECADE(1000000),
                                                        DECADE(10000000),
                                                        DECADE(100000000),
                                                        DECADE(1000000000),
                                                        INT64_MAX};

static size_t bucket_of(int64_t duration_ns) {
    size_t first = 0;
    for (size_t count = HISTOGRAM_BUCKETS; count > 1; count -= count / 2) {
        first += histogram_bounds_ns[first + count / 2 - 1] < duration_ns ? count / 2 : 0;
    }
    return first;
}

void live_histogram_add(struct live_histogram *live, int64_t duration_ns, uint64_t weight) {
    if (duration_ns <= 0) {
        counter_add(&live->buckets[0], weight);
        return;
    }
    counter_add(&live->buckets[bucket_of(duration_ns)], weight);
    const uint64_t sum_ns = live->spare_ns + (uint64_t)duration_ns * weight;
    counter_add(&live->sum_us, sum_ns / MICROSECOND_NS);
    live->spare_ns = sum_ns % MICROSECOND_NS;
}

void histogram_gather(struct histogram *total, const struct live_histogram *live) {
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        total->buckets[i] += counter_read(&live->buckets[i]);
    }
    total->sum_us += counter_read(&live->sum_us);
}

void histogram_merge(struct histogram *total, const struct histogram *part) {
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        total->buckets[i] += part->buckets[i];
    }
    total->sum_us += part->sum_us;
}

void histogram_subtract(struct histogram *total, const struct histogram *part) {
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        total->buckets[i] -= part->buckets[i];
    }
    total->sum_us -= part->sum_us;
}

uint64_t histogram_count(const struct histogram *histogram) {
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += histogram->buckets[i];
    }
    return count;
}

double histogram_quantile_ns(const struct histogram *histogram, double share) {
    double rank = share * (double)histogram_count(histogram) - (double)histogram->buckets[0];
    for (size_t i = 1; rank > 0; i++) {
        const double lower_ns = (double)histogram_bounds_ns[i - 1];
        const double count = (double)histogram->buckets[i];
        if (i == HISTOGRAM_BUCKETS - 1) {
            return lower_ns;
        }
        if (rank <= count) {
            return lower_ns + ((double)histogram_bounds_ns[i] - lower_ns) * rank / count;
        }
        rank -= count;
    }
    return 0;
}

bool histogram_bound_is_round(size_t bucket) {
    int64_t digits = histogram_bounds_ns[bucket];
    while (digits > 0 && digits % 10 == 0) {
        digits /= 10;
    }
    return digits == 1 || digits == 25 || digits == 5;
}
