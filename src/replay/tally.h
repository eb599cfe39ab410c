/* What one policy did with the requests of a log. */
#pragma once

#include "replay/driver.h"
#include "replay/roster.h"
#include "replay/series.h"

enum { OUTCOME_COUNT = REQUEST_UNAUTHORIZED + 1 };

/* The figures of the whole policy, of one limit or of one route. */
struct share {
    struct counts counts;
    int64_t longest_delay_ns;
    struct series series;
    struct roster roster; /* a route's has only those who were touched, and only those requests */
};

struct limit_share {
    struct share share;
    uint64_t offered; /* requests of its routes, set by tally_close */
    uint64_t without_duration;
    uint64_t with_own_cost;
    uint64_t settled;
    uint64_t displaced; /* keys, by a full table */
};

struct tally {
    const struct policy *policy;
    struct driver *driver;
    struct hash_secret secret;
    int64_t origin_us;
    uint64_t outcomes[OUTCOME_COUNT];
    uint64_t unrouted;
    uint64_t behind_untrusted_proxy;
    uint64_t without_credentials; /* on routes that need them, although no login is known to fail */
    struct share all;
    struct limit_share *limits;
    struct share *routes;

    /* Of the latest request. */
    span client;
    uint64_t client_fingerprint;
    uint32_t members[DECISION_MAX_CHECKS]; /* each check's, in its limit's roster */
};

struct tally *tally_new(const struct policy *policy);

/* Runs the next request in time through the policy. */
void tally_add(struct tally *tally, const struct log_entry *entry);

/* After the last request. */
void tally_close(struct tally *tally, int64_t last_us);

void tally_free(struct tally *tally);

/* Counts the latest request in a share whose roster has only the clients who were touched. */
void tally_count_in(const struct tally *tally, struct share *share, const struct entry_facts *facts,
                    bool refused, int64_t delay_ns);

void share_close(struct share *share, int64_t origin_us, int64_t last_us);
void share_free(struct share *share);

/* A limit refused it, or it was shed because too many were held. */
static inline bool pipeline_refused(const struct pipeline *pipeline) {
    return pipeline->outcome == REQUEST_LIMITED || pipeline->outcome == REQUEST_SHED;
}
