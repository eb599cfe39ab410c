/* Fetches a JWKS URL every minute, and sooner when a token names an unknown key. The last good keys
 * stay in force through an outage. */
#pragma once

#include "runtime/board.h"
#include "upstream/fetch.h"

enum jwks_state {
    JWKS_FIRST_FETCH,
    JWKS_RUNNING,
    JWKS_WRONG, /* the first answer was no key set, so the URL is a mistake */
};

struct jwks_feed {
    enum jwks_state state;
    struct key_set *keys; /* NULL until a fetch has brought some */

    size_t holders;
    struct policy_url url;
    struct arena arena;
    struct board *board;
    struct loop *loop;
    struct resolver *resolver;
    SSL_CTX *tls;
    struct fetch fetch;
    struct timer next_fetch;
    bool live; /* it posts its keys on the board */
    bool fetching;
    bool failing;
    int64_t pause_ns; /* grows while fetches bring nothing new */
    uint64_t document_hash;
};

/* Starts the first fetch. NULL when memory has run out. */
struct jwks_feed *jwks_feed_new(const struct policy_url *url, struct board *board,
                                struct loop *loop, struct resolver *resolver);
struct jwks_feed *jwks_feed_retain(struct jwks_feed *feed);

/* In each of these, `feed` may be NULL. */

void jwks_feed_release(struct jwks_feed *feed);
bool jwks_feed_reads(const struct jwks_feed *feed, const struct policy_url *url);

/* Makes its keys the board's, whose lock is held. */
void jwks_feed_go_live(struct jwks_feed *feed, struct board *board);

/* Starts a fetch if a worker has asked for one. */
void jwks_feed_read_board(struct jwks_feed *feed);
