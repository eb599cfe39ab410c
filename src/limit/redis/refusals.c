#include "limit/redis/refusals.h"

#include "limit/wide.h"

uint64_t refusal_question(const struct item *items, size_t count, uint32_t asked_of_redis) {
    uint64_t question = asked_of_redis;
    for (const struct item *item = items; item < items + count; item++) {
        const uint64_t kinds = item->terms.algorithm | item->action << 8;
        const uint64_t numbers[] = {item->capacity, item->terms.count,
                                    (uint64_t)item->terms.period_us, item->cost,
                                    kinds << 32 | item->account->refunds};
        question = siphash13((struct hash_secret){question, item->field},
                             (span){(const char *)numbers, sizeof numbers});
    }
    return question;
}

void refusals_add(struct refusals *refusals, uint64_t question, const struct outcome *outcomes,
                  size_t count, int64_t asked_ns, int64_t wait_ns) {
    if (count <= REFUSAL_CHECKS_MAX) {
        struct refusal *refusal = &refusals->all[question % REFUSALS];
        refusal->question = question;
        refusal->until_ns = asked_ns + earlier_of(wait_ns, REFUSAL_MEMORY_NS);
        memcpy(refusal->outcomes, outcomes, count * sizeof *outcomes);
    }
}

/* Waits stay as they were told: a little long is still true. */
bool refusals_find(const struct refusals *refusals, uint64_t question, struct outcome *outcomes,
                   size_t count, int64_t now_ns) {
    const struct refusal *refusal = &refusals->all[question % REFUSALS];
    if (refusal->question != question || now_ns >= refusal->until_ns ||
        count > REFUSAL_CHECKS_MAX) {
        return false;
    }
    memcpy(outcomes, refusal->outcomes, count * sizeof *outcomes);
    return true;
}
