/* fixed_window admits a cost when it and what this window has spent are at most COUNT. The state
 * expires when its window ends. */
#include "limit/algorithm.h"

static int64_t wait_us(const struct rule *rule, struct state state, int64_t now_us, uint64_t cost) {
    if (cost > rule->capacity) {
        return WAIT_NEVER;
    }
    return state.spent + cost <= rule->capacity ? 0 : state.expires_us - now_us;
}

static bool charge(const struct rule *rule, struct state *state, struct moment moment,
                   uint64_t cost) {
    if (state->spent == 0) {
        state->expires_us = timeline_window_end_us(moment.timeline, rule);
    }
    state->spent = (uint64_t)wide_min((wide)state->spent + cost, SPENT_MAX);
    return true;
}

static uint64_t spent(const struct terms *terms, struct state state, int64_t now_us) {
    (void)terms;
    (void)now_us;
    return state.spent;
}

static void refund(const struct terms *terms, struct state *state, int64_t now_us,
                   const struct receipt *receipt, uint64_t amount) {
    (void)terms;
    (void)now_us;
    if (state->expires_us == receipt->expires_us) {
        state->spent = (uint64_t)wide_excess(state->spent, amount);
        state->expires_us = state->spent == 0 ? 0 : state->expires_us;
    }
}

const struct algorithm_functions fixed_window_functions = {wait_us, charge, spent, refund};
