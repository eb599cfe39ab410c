/* Counts over time, in steps that widen as the log goes on, so that their number stays bounded. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SERIES_STEPS_MAX = 200 };

struct counts {
    uint64_t requests;
    uint64_t refused;
    uint64_t delayed;
};

/* Zeroed, it is empty. */
struct series {
    struct counts *steps;
    size_t count;
    int64_t start_us; /* a multiple of the width */
    int64_t width_us;
    int64_t end_us;
};

/* Reaches from `origin_us`, which never changes, to the time, which never moves back. */
void series_extend(struct series *series, int64_t origin_us, int64_t time_us);

static inline struct counts *series_at(struct series *series, int64_t origin_us, int64_t time_us) {
    if (time_us >= series->end_us) {
        series_extend(series, origin_us, time_us);
    }
    return &series->steps[series->count - 1];
}

static inline int64_t series_step_start_us(const struct series *series, size_t step) {
    return series->start_us + (int64_t)step * series->width_us;
}

/* The first step with the most refusals, or failing that the most delays. */
size_t series_worst_step(const struct series *series);

void series_free(struct series *series);
