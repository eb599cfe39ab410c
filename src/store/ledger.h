/* What one limit has spent. It belongs to the limit's name and knows no rule, so that it can
 * outlive a policy. The control thread makes and frees ledgers; any thread may charge them. */
#pragma once

#include "limit/table.h"

struct ledger {
    struct table *table;
    span name;
    char name_bytes[];
};

/* NULL when memory has run out. */
struct ledger *ledger_new(span name, size_t memory_bytes, struct hash_secret secret);
void ledger_free(struct ledger *ledger);

/* Returns the key's fingerprint, and starts loading its entry into the cache. */
static inline uint64_t ledger_look_ahead(const struct ledger *ledger, span key) {
    struct key_hash hash = key_hash_start(ledger->table);
    key_hash_add(&hash, 0, key);
    table_prefetch(ledger->table, hash.fingerprint);
    return hash.fingerprint;
}
