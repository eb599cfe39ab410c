/*
 * Shares overrides and bans through Redis. Four times a second it sends what has changed here and
 * fetches what has changed there. The later copy of an order wins on both sides, so an outage or a
 * flushed Redis only delays them: each instance gives back all that it has.
 */
#pragma once

#include "runtime/order_desk.h"
#include "store/redis/store.h"

enum { ORDER_SYNC_BATCH = 100, ORDER_SYNC_FIXED_ARGUMENTS = 9, ORDER_SYNC_MARK_MAX = 32 };

struct order_sync {
    struct order_desk *desk; /* NULL unless it has started */
    struct redis_client *client;
    struct timer next;
    struct arena keys;
    bool failing;

    /* How far Redis's log has been read. The epoch changes when Redis has lost it. */
    char epoch[ORDER_SYNC_MARK_MAX];
    char position[ORDER_SYNC_MARK_MAX];
    bool caught_up;

    /* A pass sends, in the order of their ids, the orders changed since `sent_revision`. */
    uint64_t sent_revision;
    uint64_t pass_revision;
    uint64_t pass_id; /* the next to look at; 0 between passes */
    int64_t next_full_pass_ns;

    /* The call under way. */
    bool calling;
    uint64_t call_end_id; /* 0 if it ends its pass */
    char fresh_epoch[ORDER_SYNC_MARK_MAX];
    struct redis_call call;
    span arguments[ORDER_SYNC_FIXED_ARGUMENTS + ORDER_SYNC_BATCH];
};

/* If Redis is there, it turns the loop until its orders are in force here. Fails with errno set. */
MUST_USE bool order_sync_start(struct order_sync *sync, struct order_desk *desk,
                               const struct store *store, span prefix);

/* Sends what is left, if Redis answers. Call it before the store is closed. */
void order_sync_stop(struct order_sync *sync);
