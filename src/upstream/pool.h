/* One worker's connections to one upstream, and the choice among its endpoints. */
#pragma once

#include "http/client.h"
#include "upstream/upstream.h"

struct pool;

/* NULL when memory has run out. */
struct pool *pool_new(struct loop *loop, struct upstream *upstream);

struct pool *pool_retain(struct pool *pool);

/* The last release comes when no call is under way. */
void pool_release(struct pool *pool);

/* The rest is for calls. */

struct endpoint;
struct member;

struct pooled {
    struct http_client client;
    struct member *member;
    struct endpoint *endpoint;
    struct link idle_link;
    int64_t trusted_until_ns;
    void (*on_connected)(void *borrower); /* for the borrower to set */
    void *borrower;
};

enum pool_need {
    POOL_ANY,     /* the request can be sent again if the connection proves stale */
    POOL_TRUSTED, /* it cannot: only a connection that no server would have closed yet */
    POOL_FRESH,
};

/* A connection, perhaps still connecting, to the least busy healthy endpoint; to an unhealthy one
 * if there is no other. Returns NULL with `*error` set: to 0 if no endpoint is left. */
struct pooled *pool_borrow(struct pool *pool, enum pool_need need, struct endpoint *const *avoided,
                           size_t avoided_count, int *error);

/* After its stream is closed. */
void pool_return(struct pooled *pooled);
