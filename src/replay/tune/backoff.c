#include "replay/tune/backoff.h"

#include "replay/memory.h"

/* What follows a first refusal so closely was sent before the client could know of it. */
enum { UNDER_WAY_US = 100 * 1000 };

void backoff_note(struct backoff *backoff, uint32_t key, const struct entry_facts *facts,
                  bool refused) {
    while (refused && backoff->count <= key) {
        backoff->keys =
            with_room(backoff->keys, backoff->count, &backoff->capacity, sizeof *backoff->keys);
        backoff->keys[backoff->count++] = (struct conduct){0};
    }
    if (key >= backoff->count) {
        return;
    }
    struct conduct *conduct = &backoff->keys[key];
    const bool early =
        conduct->was_refused &&
        (conduct->wait_ends_us > 0 ? facts->time_us < conduct->wait_ends_us : refused);
    if (!early) {
        conduct->run_start_us = facts->time_us;
    }
    conduct->early_retries += facts->time_us - conduct->run_start_us > UNDER_WAY_US;
    conduct->refusals += refused;
    conduct->was_refused = refused;
    /* The logged wait is rounded up. */
    conduct->wait_ends_us = facts->retry_after_ms > 0
                                ? facts->time_us + (facts->retry_after_ms - 1) * INT64_C(1000)
                                : 0;
}

struct backoff_summary backoff_summarise(const struct backoff *backoff) {
    struct backoff_summary summary = {0};
    for (uint32_t key = 0; key < backoff->count; key++) {
        const struct conduct *conduct = &backoff->keys[key];
        summary.refusals += conduct->refusals;
        summary.refused_keys += conduct->refusals > 0;
        if (conduct_ignores_refusals(conduct)) {
            summary.impatient_keys++;
            ranking_offer(&summary.worst, key, conduct->early_retries, 0);
        }
    }
    return summary;
}

void backoff_free(struct backoff *backoff) {
    free(backoff->keys);
}
