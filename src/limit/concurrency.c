/* concurrency admits a request while fewer than `max` of its key are in flight. Here a cost is a
 * number of slots. No time returns one: only its receipt does. */
#include "limit/algorithm.h"

/* Nobody knows when a slot will return, so the wait is only a hint. */
static int64_t wait_us(const struct rule *rule, struct state state, int64_t now_us, uint64_t cost) {
    (void)now_us;
    if (cost > rule->capacity) {
        return WAIT_NEVER;
    }
    return state.slots.in_flight + cost <= rule->capacity ? 0 : SECOND_US;
}

static bool charge(const struct rule *rule, struct state *state, struct moment moment,
                   uint64_t cost) {
    (void)rule;
    if (state->slots.in_flight == 0) {
        *state = (struct state){INT64_MAX, .slots.since = (uint32_t)moment.timeline->now_us};
    }
    state->slots.in_flight += (uint32_t)cost;
    return true;
}

static uint64_t spent(const struct terms *terms, struct state state, int64_t now_us) {
    (void)terms;
    (void)now_us;
    return state.slots.in_flight;
}

static void refund(const struct terms *terms, struct state *state, int64_t now_us,
                   const struct receipt *receipt, uint64_t amount) {
    (void)terms;
    (void)now_us;
    if (state->slots.since == receipt_state(receipt).slots.since) {
        state->slots.in_flight = (uint32_t)wide_excess(state->slots.in_flight, amount);
        state->expires_us = state->slots.in_flight == 0 ? 0 : INT64_MAX;
    }
}

const struct algorithm_functions concurrency_functions = {wait_us, charge, spent, refund};
