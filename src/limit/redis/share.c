#include "limit/redis/share.h"

#include "limit/key.h"

static uint64_t share_fingerprint(const struct check *whole) {
    return whole->fingerprint ^ UINT64_C(0x9e3779b97f4a7c15);
}

/* Moves what the key has spent into a range, and returns what it was. Without room in the table the
 * key is left to its overflow cell. */
static uint64_t clamp_spent(const struct check *check, uint64_t least, uint64_t most,
                            struct instant now) {
    const struct terms *terms = &check->rule->terms;
    struct shard *shard = shard_of(check->table, check->fingerprint);
    struct key key;
    if (check->rule->capacity == 0) {
        return 0;
    }
    lock_acquire(&shard->lock);
    timeline_advance(&shard->timeline, now);
    key_open(&key, shard, check->rule, check->fingerprint);
    const uint64_t spent = algorithm_spent(terms, key.state, shard->timeline.now_us);
    if (spent < least) {
        key_charge(&key, least - spent);
    } else if (spent > most && key.entry != NULL) {
        shard_clear(shard, key.entry);
        shard->changed = true;
        key.state = (struct state){0};
        if (most > 0) {
            key_charge(&key, most);
        }
    }
    lock_release(&shard->lock);
    return spent;
}

void share_remember(const struct check *whole, uint64_t spent, struct instant now) {
    clamp_spent(whole, spent, spent, now);
}

uint64_t share_spent(const struct check *check, struct instant now) {
    return clamp_spent(check, 0, UINT64_MAX, now);
}

struct check share_open(const struct check *whole, uint32_t instances, struct rule *rule,
                        struct instant now) {
    struct rule_error fault;
    struct check share = *whole;
    share.rule = rule;
    /* Only a rate at the very edge of the exact range cannot be divided. */
    if (!rule_scale(whole->rule, 1, instances, rule, &fault)) {
        *rule = *whole->rule;
    }
    /* This instance's own slots are in the table all along. */
    if (rule->terms.algorithm == ALGORITHM_CONCURRENCY) {
        return share;
    }
    share.fingerprint = share_fingerprint(whole);
    if (share.cost > rule->capacity && share.cost <= whole->rule->capacity) {
        share.cost = rule->capacity;
    }
    clamp_spent(&share, (uint64_t)divide_up(share_spent(whole, now), instances), UINT64_MAX, now);
    return share;
}

void share_reset(const struct check *whole, struct instant now) {
    struct check share = *whole;
    share.fingerprint = share_fingerprint(whole);
    limit_reset(whole, now);
    limit_reset(&share, now);
}
