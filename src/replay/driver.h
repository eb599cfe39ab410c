/* The pipeline's driver in virtual time. Its tables are its own, and start empty. */
#pragma once

#include "pipeline/pipeline.h"
#include "replay/flights.h"
#include "replay/log/line.h"

struct driver {
    const struct policy *policy;
    struct table **tables; /* one for each limit */
    struct agenda flights;
    struct agenda held; /* only their turns */

    /* Of the latest request. */
    struct pipeline pipeline;
    struct check checks[DECISION_MAX_CHECKS];
    struct identity identity;
    struct arena arena;
    alignas(max_align_t) char memory[8192];
};

struct driver *driver_new(const struct policy *policy, struct hash_secret secret);
void driver_free(struct driver *driver);

/* Takes the next request in time to its verdict, which the pipeline then holds. */
void driver_run(struct driver *driver, const struct log_entry *entry);

/* How long the request took if it was served, or UNKNOWN_US. A refusal's time says nothing. */
static inline int64_t service_time_us(const struct entry_facts *facts) {
    const int64_t duration_us = facts->refused ? UNKNOWN_US : facts->duration_us;
    return duration_us < 366 * DAY_US ? duration_us : 366 * DAY_US;
}

/* The real cost that the log gives for a limit with `settle`, or NULL. */
static inline const struct field *settled_cost(const struct policy_limit *limit,
                                               const struct log_entry *entry) {
    return limit->settle.source != SETTLES_NEVER
               ? fields_find(entry->lists[ENTRY_SETTLED], limit->name)
               : NULL;
}

/* What the check costs after any refund or settlement, if the request is served as logged. */
uint64_t final_cost(const struct pipeline_check *check, const struct log_entry *entry);

/* Adds what the policy can make use of. */
void add_wants(const struct policy *policy, struct log_wants *wants, struct arena *arena);
