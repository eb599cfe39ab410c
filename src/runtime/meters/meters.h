/*
 * What the workers count. A request costs a few plain additions to its worker's own counters; the
 * rest is done for a sample. Without an admin listener a generation has no meters at all.
 */
#pragma once

#include "observe/retry_watch.h"
#include "observe/thinner.h"
#include "observe/top_list.h"
#include "pipeline/pipeline.h"
#include "runtime/meters/scores.h"
#include "store/store.h"

/* The last has those who return early; the others, those who are refused. */
enum top_kind {
    TOP_KEYS,
    TOP_USERS,
    TOP_API_KEYS,
    TOP_TENANTS,
    TOP_ADDRESSES,
    TOP_IMPATIENT,
    TOP_KINDS
};

struct worker_meters {
    alignas(64) struct thinner timed;
    struct thinner refused;
    struct live_histogram timings[TIMINGS];
};

/* The part that outlives a generation. */
struct shared_meters {
    struct retry_watch retries;
    struct hash_secret secret;
    struct lock lock;      /* guards `tops`, and what it points to */
    struct top_list *tops; /* one of each kind, since the control thread last took them */
    struct worker_meters workers[];
};

/* One generation's. The arrays follow the policy's numbering. */
struct meters {
    struct shared_meters *shared;
    uint64_t serial;
    struct score **routes;
    struct score **limits;
    struct score *unrouted;
    struct score *service; /* the decision service's answers that are about no route */
};

/*
 * Counts a decision that allowed or refused. Of `pipeline` it uses the policy, client, identity,
 * checks and outcomes; `checks` are what the store was asked.
 */
void meters_note_decision(const struct meters *meters, size_t worker,
                          const struct pipeline *pipeline, const struct store_check *checks,
                          int64_t now_ns);

/* Starts loading what meters_note_decision will read of this check. */
void meters_look_ahead(const struct meters *meters, const struct pipeline *pipeline,
                       const struct store_check *check);

static inline void score_count(struct score *score, size_t worker, unsigned counter) {
    counter_add(&score->rows[worker].counters[counter], 1);
}

static inline void meters_note_flow(const struct meters *meters, size_t worker,
                                    const struct policy_route *route, enum flow flow) {
    score_count(route != NULL ? meters->routes[route->index] : meters->unrouted, worker, flow);
}

static inline enum flow flow_of(enum request_outcome outcome) {
    _Static_assert((int)FLOW_LIMITED == REQUEST_LIMITED && (int)FLOW_SHED == REQUEST_SHED &&
                       (int)FLOW_DENIED == REQUEST_DENIED &&
                       (int)FLOW_UNAUTHORIZED == REQUEST_UNAUTHORIZED,
                   "outcomes are the first flows");
    return (enum flow)outcome;
}

static inline void meters_note_time(const struct meters *meters, size_t worker, enum timing timing,
                                    int64_t duration_ns) {
    live_histogram_add(&meters->shared->workers[worker].timings[timing], duration_ns, 1);
}

/* Our own work began then and ends now. The loop's clock is too coarse for it, so it is sampled. */
static inline void meters_note_own_time(const struct meters *meters, size_t worker,
                                        int64_t began_ns, int64_t loop_now_ns) {
    struct worker_meters *own = &meters->shared->workers[worker];
    const uint32_t weight = thinner_weigh(&own->timed, loop_now_ns);
    if (weight > 0) {
        live_histogram_add(&own->timings[TIMING_OWN], clock_read_ns(CLOCK_MONOTONIC) - began_ns,
                           weight);
    }
}
