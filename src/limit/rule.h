/* A rule is one validated set of numbers for a limit: its own, a plan's or an override's. It is a
 * plain value that owns nothing, and may be copied. */
#pragma once

#include "limit/rate.h"
#include "limit/zone.h"

enum algorithm {
    ALGORITHM_DEFAULT, /* only in settings: fixed_window for a calendar rate with no burst */
    ALGORITHM_TOKEN_BUCKET,
    ALGORITHM_LEAKY_BUCKET,
    ALGORITHM_FIXED_WINDOW,
    ALGORITHM_SLIDING_LOG,
    ALGORITHM_SLIDING_WINDOW,
    ALGORITHM_CONCURRENCY,
};

/* What the user wrote. A setting that the algorithm has no use for is an error, but for the zone,
 * which a limit's plans share whether or not each follows a calendar. */
struct rule_settings {
    enum algorithm algorithm;
    bool has_rate, has_burst, has_queue, has_max;
    struct rate rate;
    uint64_t burst;          /* token_bucket; default: the count, rounded up */
    uint64_t queue;          /* leaky_bucket; default: 0 */
    uint64_t max;            /* concurrency */
    const struct zone *zone; /* NULL is UTC; it must outlive the rule */
};

/* The part of a rule that gives a key's stored state its meaning. */
struct terms {
    enum algorithm algorithm;
    enum calendar_unit calendar; /* fixed_window only */
    uint64_t count;              /* buckets only: `count` each `period_us`, in lowest terms */
    int64_t period_us;
};

struct rule {
    struct terms terms;
    uint64_t capacity; /* X-RateLimit-Limit: burst, queue + 1, COUNT or max; 0 refuses everything */
    uint64_t quota;    /* RateLimit-Policy's q */
    uint64_t window_s; /* RateLimit-Policy's w; 0 for concurrency, which has none */
    struct rate rate;  /* as written */
    const struct zone *zone;
};

struct rule_error {
    const char *setting; /* the one at fault: "rate", "burst", "queue" or "max" */
    struct error error;
};

MUST_USE bool rule_build(const struct rule_settings *settings, struct rule *rule,
                         struct rule_error *fault);

/* The rule shrunk to numerator/denominator (at most 1) of itself, for a brownout or an instance's
 * share. Capacities round up, so what admitted something still does. */
MUST_USE bool rule_scale(const struct rule *rule, uint32_t numerator, uint32_t denominator,
                         struct rule *scaled, struct rule_error *fault);

/* The most cost that one key can have admitted (by leaky_bucket: requests sent on) within any
 * stretch of `span_us`, both ends included for buckets. For concurrency, its max. */
uint64_t rule_worst_case(const struct rule *rule, int64_t span_us);

/* "token_bucket" and so on. */
const char *algorithm_name(enum algorithm algorithm);

/* Ignores letter case, and takes '-' or ' ' for '_'. */
MUST_USE bool algorithm_parse(span text, enum algorithm *algorithm, struct error *error);
