#include "limit/key.h"

bool limit_credit(const struct check *check, struct instant now) {
    const struct rule *rule = check->rule;
    if (rule->capacity == 0 || check->cost == 0) {
        return true;
    }
    struct shard *shard = shard_of(check->table, check->fingerprint);
    lock_acquire(&shard->lock);
    timeline_advance(&shard->timeline, now);
    struct key key;
    key_open(&key, shard, rule, check->fingerprint);
    const uint64_t spent = algorithm_spent(&rule->terms, key.state, shard->timeline.now_us);
    const bool done = spent == 0 || key.stored || key_store(&key) == PLACED;
    if (done && spent > 0) {
        /* What is left counts as spent just now, which needs no memory in a cleared entry. */
        shard_clear(shard, key.entry);
        shard->changed = true;
        key_open(&key, shard, rule, check->fingerprint);
        if (spent > check->cost) {
            key_charge(&key, spent - check->cost);
        }
    }
    lock_release(&shard->lock);
    return done;
}
