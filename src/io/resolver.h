/* Name lookup that never blocks the loop, through c-ares: the hosts file, then DNS. */
#pragma once

#include "base/address.h"
#include "io/loop.h"

enum { LOOKUP_ADDRESSES_MAX = 64 };

struct resolver;

/* Embedded in its owner, and zeroed but for on_done. */
struct lookup {
    void (*on_done)(struct lookup *lookup);

    const char *failure; /* NULL on success */
    size_t count;
    struct address addresses[LOOKUP_ADDRESSES_MAX];
    int64_t ttl_ns; /* the shortest of the answers'; 0 when they have none */

    struct task done;
    struct query *query;
};

/* `servers` is a comma-separated list of addresses with optional ports, or NULL for those of
 * /etc/resolv.conf. Returns NULL, and why in `*failure`. */
struct resolver *resolver_new(struct loop *loop, const char *servers, const char **failure);

/* Cancel every lookup first. */
void resolver_free(struct resolver *resolver);

/* on_done fires once, never from inside this call. `host` may also be an address. */
void lookup_start(struct lookup *lookup, struct resolver *resolver, const char *host);

/* Harmless when nothing is under way. */
void lookup_cancel(struct lookup *lookup);
