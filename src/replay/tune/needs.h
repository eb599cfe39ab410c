/*
 * The capacity that each key needs in order to have no request refused: a bucket's burst at each of
 * several rates, or a window's count, or the most requests in flight.
 */
#pragma once

#include "replay/tune/demand.h"

enum { NO_ROW = UINT32_MAX };

struct needs {
    const struct rate *rates; /* one for each column */
    size_t columns;
    size_t rows;
    double *overall; /* by row, then column; whole numbers */
    double *fitted;  /* before the part that is held out */
};

static inline bool rule_is_bucket(const struct rule *rule) {
    return rule->terms.algorithm == ALGORITHM_TOKEN_BUCKET ||
           rule->terms.algorithm == ALGORITHM_LEAKY_BUCKET;
}

/* `row_of` has a row or NO_ROW for each key. Unless the rule is a bucket there is one column. */
struct needs needs_measure(struct demand *demand, const uint32_t *row_of, size_t rows,
                           const struct rate *rates, size_t columns);

void needs_free(struct needs *needs);

/* A rule like `model` with this capacity, and for a bucket this rate. */
MUST_USE bool rule_with(const struct rule *model, struct rate rate, double capacity,
                        struct rule *rule);
