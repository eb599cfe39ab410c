/* Recent refusals, so that a client that keeps asking costs Redis little. One thread uses them. */
#pragma once

#include "limit/redis/wire.h"

#define REFUSAL_MEMORY_NS (100 * MILLISECOND_NS)

enum { REFUSALS = 512, REFUSAL_CHECKS_MAX = 4 };

struct refusal {
    uint64_t question;
    int64_t until_ns;
    struct outcome outcomes[REFUSAL_CHECKS_MAX];
};

/* Zeroed, it remembers none. */
struct refusals {
    struct refusal all[REFUSALS];
};

/* A hash of all that a decision depends on. */
uint64_t refusal_question(const struct item *items, size_t count, uint32_t asked_of_redis);

/* `wait_ns` is how long the refusal is certain to stand, from `asked_ns`. */
void refusals_add(struct refusals *refusals, uint64_t question, const struct outcome *outcomes,
                  size_t count, int64_t asked_ns, int64_t wait_ns);

MUST_USE bool refusals_find(const struct refusals *refusals, uint64_t question,
                            struct outcome *outcomes, size_t count, int64_t now_ns);
