/* The counts of each route and limit. They belong to its name, so they outlive a reload. */
#pragma once

#include <stdalign.h>

#include "base/list.h"
#include "observe/heat_map.h"
#include "observe/history.h"

/* A route's counters are enum flow; these are a limit's. */
enum limit_count {
    LIMIT_ALLOWED,
    LIMIT_REFUSED,
    LIMIT_WOULD_REFUSE, /* in shadow */
    LIMIT_RETRIED_EARLY,
    LIMIT_RETRIED_AND_PASSED, /* these two after the wait */
    LIMIT_RETRIED_IN_VAIN,
};

enum { SCORE_COUNTERS = 8 };
_Static_assert((int)FLOWS <= (int)SCORE_COUNTERS, "a route's counts fit");

/* How far back one can look. */
enum range { RANGE_MINUTES, RANGE_HOUR, RANGE_DAY, RANGES };

enum score_kind { SCORE_OF_ROUTE, SCORE_OF_LIMIT };

struct score_counts {
    uint64_t of[SCORE_COUNTERS];
};

struct score {
    /* The control thread's. */
    enum score_kind kind;
    span name; /* ends in NUL */
    struct link link;
    uint64_t last_policy;      /* the serial number of the last to name it */
    struct score_counts total; /* as last gathered */
    struct score_counts at_period_start[RANGES];
    struct score_counts at_previous_start[RANGES];
    struct heat_map *heat; /* of a limit, once it has been used */

    /* A cache line for each worker. */
    struct score_row {
        alignas(64) struct counter counters[SCORE_COUNTERS];
    } rows[];
};

/* Zero it, set `worker_count` and initialise `all`. The control thread's alone. */
struct scores {
    size_t worker_count;
    struct link all;
    void *tree;
};

/* Makes the score if there is none. NULL when memory has run out. */
struct score *scores_find(struct scores *scores, enum score_kind kind, span name);

/* Frees those that no policy from `oldest_policy` on names. */
void scores_prune(struct scores *scores, uint64_t oldest_policy);

/* Brings `total` up to date, and returns by how much it rose. */
struct score_counts score_gather(struct score *score, size_t worker_count);

/* Makes the map if there is none. NULL when memory has run out. */
struct heat_map *score_heat(struct score *score);

/* Since the start of the range's previous period. */
struct score_counts score_recent(const struct score *score, enum range range);
