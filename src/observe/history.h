/* The recent past in steps of equal length. Steps are numbered from the start of the process. */
#pragma once

#include "observe/histogram.h"

enum { HISTORY_STEPS = 150 };

/* A route's counts. The first five follow enum request_outcome. */
enum flow {
    FLOW_ALLOWED,
    FLOW_LIMITED,
    FLOW_SHED,
    FLOW_DENIED,
    FLOW_UNAUTHORIZED,
    FLOW_UPSTREAM_OK,
    FLOW_UPSTREAM_ERROR,
    FLOWS
};

enum timing { TIMING_HELD, TIMING_UPSTREAM, TIMING_OWN, TIMINGS };

struct activity {
    uint64_t flows[FLOWS];
    struct histogram timings[TIMINGS];
};

/* Zeroed, it is empty. It also holds the step that is under way. */
struct history {
    struct history_step {
        uint64_t number;
        struct activity activity;
    } steps[HISTORY_STEPS + 1];
};

void history_add(struct history *history, uint64_t step, const struct activity *activity);

/* Of the steps from `first` to just before `end`. Those that are forgotten count as empty. */
struct activity history_sum(const struct history *history, uint64_t first, uint64_t end);

/*
 * Pearson's coefficient, over those steps, of requests limited or shed with the upstream's errors.
 * Fails if there are fewer than three steps, or either count never varies.
 */
bool history_correlation(const struct history *history, uint64_t first, uint64_t end,
                         double *coefficient);
