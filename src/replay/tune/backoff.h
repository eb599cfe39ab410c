/* Whether refused clients wait. Only refusals that the log shows count: nobody saw a replay's. */
#pragma once

#include "replay/log/entry.h"
#include "replay/ranking.h"

struct conduct {
    int64_t run_start_us; /* the first of its latest refusals in a row */
    int64_t wait_ends_us; /* 0 if the log does not say */
    uint64_t refusals;
    uint64_t early_retries;
    bool was_refused;
};

/* Of one limit's keys. Zeroed, it has seen nothing. */
struct backoff {
    struct conduct *keys;
    size_t count;
    size_t capacity;
};

/* Notes each request of a key, in order. */
void backoff_note(struct backoff *backoff, uint32_t key, const struct entry_facts *facts,
                  bool refused);

/* An odd early retry is no habit. */
static inline bool conduct_ignores_refusals(const struct conduct *conduct) {
    return conduct->early_retries >= 3 && 4 * conduct->early_retries >= conduct->refusals;
}

struct backoff_summary {
    uint64_t refusals;
    size_t refused_keys;
    size_t impatient_keys;
    struct ranking worst; /* by their early retries */
};

struct backoff_summary backoff_summarise(const struct backoff *backoff);

void backoff_free(struct backoff *backoff);
