#include "limit/state.h"

#include "limit/algorithm.h"
#include "limit/log_ring.h"

struct state state_convert(const struct terms *from, struct state state, const struct rule *to,
                           struct moment moment) {
    const int64_t now_us = moment.timeline->now_us;
    if (terms_are_bucket(from) && terms_are_bucket(&to->terms)) {
        const wide debt = bucket_debt(from, state, now_us);
        const uint64_t old_token = bucket_token(from);
        const uint64_t new_token = bucket_token(&to->terms);
        const wide whole = wide_min(debt / old_token, SPENT_MAX) * new_token;
        bucket_set_debt(&to->terms, &state, now_us,
                        whole + divide_up(debt % old_token * new_token, old_token));
        return state;
    }
    if (from->algorithm == ALGORITHM_SLIDING_LOG && to->terms.algorithm == ALGORITHM_SLIDING_LOG) {
        /* A longer period must not bring back what had already left the shorter one. */
        log_forget(state, now_us - from->period_us);
        state.expires_us += to->terms.period_us - from->period_us;
        return state;
    }
    const uint64_t spent = algorithm_spent(from, state, now_us);
    struct state converted = {0};
    if (spent > 0) {
        INVARIANT(algorithm_charge(to, &converted, moment, spent));
    }
    return converted;
}

void state_clear(const struct terms *terms, struct state *state, struct budget *budget) {
    if (terms->algorithm == ALGORITHM_SLIDING_LOG) {
        log_free(*state, budget);
    }
    *state = (struct state){0};
}
