/* One small HTTP request of our own, with its whole answer: a health check, a key set, an admin
 * call. */
#pragma once

#include "http/client.h"
#include "io/resolver.h"

/* All that it points to must last as long as the fetch. */
struct fetch_request {
    const char *connect_to; /* a name, whose addresses are tried in turn, or an address */
    uint16_t port;
    SSL_CTX *tls;         /* NULL for plain text */
    const char *tls_host; /* whom the certificate must name */
    span authority;
    span method; /* empty for GET */
    span target;
    struct fields fields;
    span body;
    size_t body_max; /* 0 ends the fetch at the head */
    int64_t timeout_ns;
};

/* Embedded in its owner, and zeroed but for on_done. */
struct fetch {
    void (*on_done)(struct fetch *fetch);

    const char *failure; /* NULL when there is an answer */
    unsigned status;
    struct buffer *body; /* valid until the fetch is started again or closed */

    struct fetch_request request;
    struct loop *loop;
    struct lookup lookup;
    size_t next_address;
    struct timer deadline;
    struct arena arena;
    struct fetch_connection *connection;
    struct task done;
};

/* on_done fires once, never from inside this call. */
void fetch_start(struct fetch *fetch, struct loop *loop, struct resolver *resolver,
                 const struct fetch_request *request);

/* Cancels what is under way and frees the answer. Idempotent. */
void fetch_close(struct fetch *fetch);
