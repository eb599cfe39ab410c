/* The bound sockets of a policy's listeners: for each address, one for each worker. */
#pragma once

#include "io/socket_address.h"
#include "policy/policy.h"

enum { ADDRESSES_PER_LISTENER_MAX = 8 };

struct port {
    struct socket_address address;
    size_t listener_index;
    int *descriptors; /* a worker takes its own, and leaves -1 */
};

struct ports {
    struct arena arena;
    struct port *items;
    size_t count;
    size_t worker_count;
};

/* A host name is bound on each of its addresses. On failure, gives notice of why. */
MUST_USE bool ports_bind(struct ports *ports, struct policy_listeners listen, size_t worker_count);

/* After ports_bind, whatever it returned. */
void ports_close(struct ports *ports);
