/* What an algorithm is: a few functions of a rule, one key's state, the time and a cost. They read
 * no clock and take no lock. Times are microseconds on the shard's timeline. */
#pragma once

#include "limit/budget.h"
#include "limit/decide.h"
#include "limit/timeline.h"

#define WAIT_NEVER INT64_MAX

/* Debt saturates here, or at DURATION_MAX_US, so that a double holds every number exactly. */
#define SPENT_MAX ((UINT64_C(1) << 53) - 1)

/* A zeroed state is a key that has spent nothing. Algorithms never see any other expired one. */
struct state {
    int64_t expires_us; /* when the key is as good as new */
    union {
        uint64_t detail;
        struct {
            uint32_t early;   /* it is really full this many count-ths of a microsecond sooner */
            uint32_t charged; /* a running total of costs, which wraps; refunds need it */
        } bucket;
        uint64_t spent; /* fixed_window */
        struct {
            uint32_t previous;
            uint32_t current; /* its window ends one period before the state expires */
        } windows;
        struct {
            uint32_t in_flight;
            uint32_t since; /* tells these slots from those before a reset */
        } slots;
        struct log_ring *log; /* or one record in `detail`; see log_ring.h */
    };
};

/* The surroundings of a charge. */
struct moment {
    const struct timeline *timeline;
    struct budget *budget;
};

struct algorithm_functions {
    /* 0 if the cost fits now; otherwise the least wait after which it does, or WAIT_NEVER. */
    int64_t (*wait_us)(const struct rule *rule, struct state state, int64_t now_us, uint64_t cost);

    /* Spends a cost above 0, whether or not it fits. Fails only when an allocation does, which a
     * zeroed state never needs, and then spends nothing. */
    bool (*charge)(const struct rule *rule, struct state *state, struct moment moment,
                   uint64_t cost);

    /* What counts against the capacity now, rounded up. */
    uint64_t (*spent)(const struct terms *terms, struct state state, int64_t now_us);

    /* Gives back `amount` of a receipt's cost, as far as time has not already. */
    void (*refund)(const struct terms *terms, struct state *state, int64_t now_us,
                   const struct receipt *receipt, uint64_t amount);
};

extern const struct algorithm_functions token_bucket_functions, leaky_bucket_functions,
    fixed_window_functions, sliding_log_functions, sliding_window_functions, concurrency_functions;

static inline const struct algorithm_functions *algorithm_of(const struct terms *terms) {
    static const struct algorithm_functions *const all[] = {
        [ALGORITHM_TOKEN_BUCKET] = &token_bucket_functions,
        [ALGORITHM_LEAKY_BUCKET] = &leaky_bucket_functions,
        [ALGORITHM_FIXED_WINDOW] = &fixed_window_functions,
        [ALGORITHM_SLIDING_LOG] = &sliding_log_functions,
        [ALGORITHM_SLIDING_WINDOW] = &sliding_window_functions,
        [ALGORITHM_CONCURRENCY] = &concurrency_functions,
    };
    return all[terms->algorithm];
}

static inline struct state receipt_state(const struct receipt *receipt) {
    return (struct state){.expires_us = receipt->expires_us, .detail = receipt->detail};
}

static inline bool terms_equal(const struct terms *a, const struct terms *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool terms_are_bucket(const struct terms *terms) {
    return terms->algorithm == ALGORITHM_TOKEN_BUCKET || terms->algorithm == ALGORITHM_LEAKY_BUCKET;
}

/* A live state under other terms, with the same spend. If both are logs they share their records.
 */
struct state state_convert(const struct terms *from, struct state state, const struct rule *to,
                           struct moment moment);

/* Frees what the state points to, and zeroes it. */
void state_clear(const struct terms *terms, struct state *state, struct budget *budget);
