/* The shared state of an upstream: one endpoint for each address of each server. Private to the
 * upstream module. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "io/socket_address.h"
#include "upstream/upstream.h"

enum { UPSTREAM_ENDPOINTS_MAX = 256 };

struct endpoint {
    const struct upstream *upstream;
    size_t server_index;
    struct socket_address address;
    bool is_spare; /* IPv6 of a name that also has IPv4: used while none of those works */

    /* Hints that any thread may write; nothing is ordered by them. */
    atomic_uint references;
    atomic_uint in_flight;
    atomic_uint strikes;
    _Atomic int64_t resting_until_ns;
    atomic_bool fails_checks;
};

struct upstream {
    struct upstream_settings settings;
    struct arena arena; /* holds what the settings point to */
    atomic_uint references;

    atomic_uint version; /* changes with the list, so that workers need no lock to see it has not */
    pthread_mutex_t lock; /* guards the list, which only the keeper changes */
    size_t endpoint_count;
    struct endpoint *endpoints[UPSTREAM_ENDPOINTS_MAX];
};

/* Replaces a server's endpoints. Those whose address stays keep their health. */
void upstream_set_addresses(struct upstream *upstream, size_t server_index,
                            const struct address *addresses, size_t count);

struct endpoint *endpoint_retain(struct endpoint *endpoint);
void endpoint_release(struct endpoint *endpoint);

static inline const struct upstream_server *endpoint_server(const struct endpoint *endpoint) {
    return &endpoint->upstream->settings.servers[endpoint->server_index];
}

/* Three strikes in a row take an endpoint out of use. Refusing a connection counts as all three. */
enum { STRIKES_OUT = 3 };

void endpoint_strike(struct endpoint *endpoint, unsigned strikes, const char *why, int64_t now_ns);
void endpoint_answered(struct endpoint *endpoint);

/* `failure` is NULL when the active checks pass again. */
void endpoint_set_checked(struct endpoint *endpoint, const char *failure);

static inline bool endpoint_is_up(const struct endpoint *endpoint) {
    return endpoint->strikes < STRIKES_OUT && !endpoint->fails_checks;
}

/* Struck out, but rested long enough to be tried with one request. */
static inline bool endpoint_deserves_trial(const struct endpoint *endpoint, int64_t now_ns) {
    return !endpoint->fails_checks && endpoint->resting_until_ns <= now_ns;
}

/* Keeps other requests away while that one runs. */
void endpoint_begin_trial(struct endpoint *endpoint, int64_t now_ns);
