/* Every ledger of the process, by name in any letter case. The control thread's alone. A ledger
 * that no policy names any more stays until its keys have refilled, so removing a limit and
 * bringing it back refills nothing. */
#pragma once

#include "store/ledger.h"

struct ledgers {
    struct hash_secret secret; /* of every table; it may be replaced while there is none */
    struct link all;
    void *tree;
};

/* Fails with errno set. */
MUST_USE bool ledgers_init(struct ledgers *ledgers);

/* Finds the ledger, or makes it with that cap. NULL when memory has run out. */
struct ledger *ledgers_hold(struct ledgers *ledgers, span name, size_t memory_bytes);

static inline void ledger_let_go(struct ledger *ledger) {
    ledger->holders--;
}

/* Returns some memory of each table, and frees the ledgers that are neither held nor of use. */
void ledgers_sweep(struct ledgers *ledgers, struct instant now);

void ledgers_release(struct ledgers *ledgers);
