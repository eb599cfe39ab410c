/* Listening sockets: binding them, and accepting from them on a loop. */
#pragma once

#include "io/socket_address.h"
#include "io/watch.h"

/* Opens `count` sockets on one address, among which the kernel shares out new connections. Port 0
 * becomes the port chosen. [::] also takes IPv4 unless `ipv6_only`. Returns 0 or an errno. */
MUST_USE int listener_bind(struct socket_address *address, bool ipv6_only, int *descriptors,
                           size_t count);

/* The same from a listening socket that another process bound and keeps. */
MUST_USE int listener_share(int inherited, int *descriptors, size_t count);

struct listener {
    struct watch watch;
    struct timer rest;

    /* The callee owns `descriptor`. */
    void (*on_accept)(struct listener *listener, int descriptor, const struct address *peer);
    /* Optional. A connection waits, but the process has no descriptor for it. */
    void (*on_shortage)(struct listener *listener);
};

/* Takes over a bound descriptor. Set the callbacks first. The listener must outlive its loop's
 * turns.
 */
void listener_open(struct listener *listener, struct loop *loop, int descriptor);

/* Accepts what the kernel has already queued, then closes. Idempotent. */
void listener_close(struct listener *listener);
