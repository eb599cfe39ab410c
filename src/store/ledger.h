/* What one limit has spent. It belongs to the limit's name and knows no rule, so that it outlives
 * any one policy. Any thread may charge it. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "limit/redis/account.h"

struct ledger {
    struct account *account;
    struct table *table; /* the account's */
    span name;
    _Atomic uint64_t unsettled; /* requests that kept their estimate, for want of a real cost */

    /* The control thread's. */
    struct link link;
    size_t holders;
    uint64_t crowding_reported; /* of the table's counters, to the operator */
    uint64_t unsettled_reported;
    char name_bytes[];
};

/* Returns the key's fingerprint, and starts loading its entry into the cache. */
static inline uint64_t ledger_look_ahead(const struct ledger *ledger, span key) {
    struct key_hash hash = key_hash_start(ledger->table);
    key_hash_add(&hash, 0, key);
    table_prefetch(ledger->table, hash.fingerprint);
    return hash.fingerprint;
}
