/* Fetches the policy's JWKS URL every minute, and sooner when a token names an unknown key. The
 * last good keys stay in force through an outage. */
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
    struct board *board;
    struct loop *loop;
    struct resolver *resolver;
    SSL_CTX *tls;
    struct fetch fetch;
    struct timer next_fetch;
    bool fetching;
    bool failing;
    int64_t pause_ns; /* grows while fetches bring nothing new */
    uint64_t document_hash;
};

/* With no JWKS URL it is running at once, and does nothing. */
void jwks_feed_start(struct jwks_feed *feed, struct board *board, struct loop *loop,
                     struct resolver *resolver);

/* Starts a fetch if a worker has asked for one. */
void jwks_feed_read_board(struct jwks_feed *feed);

void jwks_feed_stop(struct jwks_feed *feed);
