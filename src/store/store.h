/* One worker's way to decide a request's limits, wherever their state is kept. */
#pragma once

#include "base/arena.h"
#include "io/loop.h"
#include "limit/decide.h"
#include "limit/redis/fleet.h"
#include "store/ledger.h"

struct store_check {
    struct ledger *ledger;
    const struct rule *rule;
    span key;
    uint64_t fingerprint; /* of the key, in the ledger's table: from ledger_look_ahead */
    uint64_t cost;
    bool shadow;
    enum sync sync;
};

/* Beyond deciding, these are for operators. Each acts on every check, and only a peek has outcomes.
 */
enum charge_purpose {
    CHARGE_DECIDE,
    CHARGE_PEEK,
    CHARGE_RESET,
    CHARGE_CREDIT, /* gives back the check's cost out of what the key has spent */
};

/* One request's decision, and then the proof of what it was charged. The caller fills in the first
 * group; all that those point to must last until the charge is ended. */
struct charge {
    enum charge_purpose purpose;
    const struct store_check *checks;
    size_t count;
    struct outcome *outcomes;
    struct arena *arena;
    void (*on_decided)(struct charge *charge);

    enum verdict verdict;
    union { /* the store's own */
        struct receipt *receipts;
        struct ticket *ticket;
    };
};

enum charge_end { CHARGE_KEPT, CHARGE_REFUNDED };

struct store {
    const struct store_methods *methods;
    struct loop *loop;
    struct redis_store *redis; /* NULL in memory */
};

struct store_methods {
    bool (*decide)(struct store *store, struct charge *charge);
    void (*settle)(struct store *store, struct charge *charge, size_t index, uint64_t cost);
    void (*end)(struct store *store, struct charge *charge, enum charge_end how);
};

/* Keeps state in the ledgers' own tables, and answers at once. */
extern const struct store_methods memory_store;

/* Returns true if the verdict and outcomes are filled. Otherwise on_decided fires when they are. */
MUST_USE static inline bool store_decide(struct store *store, struct charge *charge) {
    return store->methods->decide(store, charge);
}

/* Replaces one check's cost by the real one, once, in a charge that was allowed. 0 refunds it. */
static inline void store_settle(struct store *store, struct charge *charge, size_t index,
                                uint64_t cost) {
    store->methods->settle(store, charge, index, cost);
}

/* Once for each charge, decided or not; on_decided does not fire afterwards. Concurrency slots
 * return either way. */
static inline void store_end(struct store *store, struct charge *charge, enum charge_end how) {
    store->methods->end(store, charge, how);
}
