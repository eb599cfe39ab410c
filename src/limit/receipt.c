#include "limit/key.h"

static bool holds_slot(const struct receipt *receipt) {
    return receipt->terms.algorithm == ALGORITHM_CONCURRENCY;
}

/* The excess is charged as of now. In a window that has ended it would be free. */
static bool charge_excess(struct shard *shard, const struct receipt *receipt, uint64_t excess) {
    const struct rule *rule = receipt->rule;
    if (rule->capacity == 0 || rule->terms.algorithm == ALGORITHM_CONCURRENCY) {
        return true;
    }
    struct key key;
    key_open(&key, shard, rule, receipt->fingerprint);
    return key_charge(&key, excess) == PLACED;
}

bool receipt_settle(struct receipt *receipt, uint64_t cost, struct instant now) {
    if (receipt->table == NULL) {
        return true;
    }
    cost = holds_slot(receipt) ? 0 : cost;
    bool settled = true;
    if (cost != receipt->cost) {
        struct shard *shard = shard_of(receipt->table, receipt->fingerprint);
        lock_acquire(&shard->lock);
        timeline_advance(&shard->timeline, now);
        if (cost < receipt->cost) {
            key_refund(shard, receipt, receipt->cost - cost);
        } else {
            settled = charge_excess(shard, receipt, cost - receipt->cost);
        }
        lock_release(&shard->lock);
    }
    if (settled) {
        receipt->table = NULL;
    }
    return settled;
}

void receipt_refund(struct receipt *receipt, struct instant now) {
    receipt_settle(receipt, 0, now);
}

void receipt_release(struct receipt *receipt, struct instant now) {
    if (receipt->table != NULL) {
        receipt_settle(receipt, receipt->cost, now);
    }
}
