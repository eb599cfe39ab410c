/*
 * redis-cell's CL.THROTTLE on a token bucket. Its state is one time, which a change of arguments
 * reuses, so here a token is a nanosecond and a request costs its interval.
 */
#pragma once

#include "base/arena.h"
#include "base/span_list.h"
#include "base/text.h"
#include "limit/decide.h"

struct throttle {
    struct rule rule;
    span key; /* in the arena */
    uint64_t cost;
    uint64_t interval; /* in the rule's tokens */
    uint64_t limit;
};

/* `arguments` follow the command's name. An error is redis-cell's whole message. */
MUST_USE bool throttle_read(struct span_list arguments, struct arena *arena,
                            struct throttle *throttle, struct error *error);

void throttle_reply(struct text *reply, const struct throttle *throttle,
                    const struct outcome *outcome);
