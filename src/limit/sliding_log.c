/* sliding_log admits a cost when it and what was spent in (now − PERIOD, now] are at most COUNT. */
#include "limit/log_ring.h"

static uint64_t spent(const struct terms *terms, struct state state, int64_t now_us) {
    return log_total_after(state, terms->period_us, now_us - terms->period_us);
}

static int64_t wait_us(const struct rule *rule, struct state state, int64_t now_us, uint64_t cost) {
    if (cost > rule->capacity) {
        return WAIT_NEVER;
    }
    const uint64_t room = rule->capacity - cost;
    if (spent(&rule->terms, state, now_us) <= room) {
        return 0;
    }
    return log_time_leaving(state, rule->terms.period_us, room) + rule->terms.period_us - now_us;
}

static bool charge(const struct rule *rule, struct state *state, struct moment moment,
                   uint64_t cost) {
    log_forget(*state, moment.timeline->now_us - rule->terms.period_us);
    return log_add(state, rule->terms.period_us, moment, cost);
}

static void refund(const struct terms *terms, struct state *state, int64_t now_us,
                   const struct receipt *receipt, uint64_t amount) {
    if (receipt->expires_us > now_us && receipt->charged_us + terms->period_us > now_us) {
        log_subtract(state, terms->period_us, receipt->charged_us, amount);
    }
}

const struct algorithm_functions sliding_log_functions = {wait_us, charge, spent, refund};
