/* Where the control thread changes the book of overrides and bans, and posts it to the workers. */
#pragma once

#include "runtime/board.h"
#include "runtime/saved_state.h"
#include "runtime/strikes.h"

/* Of those that operators gave, and again of automatic bans. Lifted ones count until forgotten. */
enum { ORDERS_MAX = 10000 };

struct order_desk {
    struct board *board;
    struct loop *loop;
    struct saved_state *saved;
    struct order_book *book; /* never NULL once started */
    uint64_t revision;       /* goes up when an order is placed, lifted or taken in */
    uint64_t saved_revision;
    struct strikes strikes;
    struct timer next_look;
    struct timer intake;
    bool intake_due;
    int64_t last_intake_ns;
    bool said_full;
};

/* Before the workers start. It takes in the orders that were saved. Fails with errno set. */
MUST_USE bool order_desk_start(struct order_desk *desk, struct board *board, struct loop *loop,
                               struct saved_state *saved);

/* After they have ended, and only if it has started. */
void order_desk_stop(struct order_desk *desk);

static inline int64_t order_desk_now_ms(const struct order_desk *desk) {
    return desk->loop->now.wall_ns / MILLISECOND_NS;
}

/*
 * Puts an order in force until its expires_ms, or lifts the one with its id if that is 0. It sets
 * the other times, and logs the change as made by `author`. Returns NULL, or why it could not.
 */
const char *order_desk_place(struct order_desk *desk, struct order *order, const char *author);

/* Takes in those copies that are newer than its own, and logs them unless `source` is NULL. */
MUST_USE bool order_desk_take_in(struct order_desk *desk, struct order *orders, size_t count,
                                 const char *source);
