/* One thread's client of a Redis, be that one server, a primary that Sentinels name, or a cluster.
 * It follows redirects and failovers, and repeats only what certainly did not run. */
#pragma once

#include "resp/server.h"

struct redis_address {
    span host;
    uint16_t port;
};

/* It must outlive the clients that use it. */
struct redis_settings {
    const struct redis_address *addresses; /* the server, the Sentinels, or some nodes */
    size_t address_count;
    struct resp_access access;          /* its role is RESP_CLUSTER_NODE for a cluster */
    span primary_name;                  /* empty without Sentinels */
    struct resp_access sentinel_access; /* with them */
    const char *dns;                    /* as for resolver_new */
};

/* Embedded in its owner, who fills in the first group and keeps it all until on_done. */
struct redis_call {
    const span *arguments;
    size_t count;
    span key;            /* one of its keys, all of which share a slot of a cluster */
    int64_t deadline_ns; /* on the monotonic clock; after it, it is neither sent nor repeated */

    /* Fires once, never from inside redis_send, and after a second of silence at the latest (or the
     * store's timeout, if longer). The reply is lent, and may be an error; NULL is a failure. */
    void (*on_done)(struct redis_call *call, const struct resp_value *reply);
    const char *failure; /* lent too */
    bool may_have_run;

    /* The client's own. */
    struct redis_client *client;
    struct resp_server *server;
    struct resp_call sent;
    unsigned redirects;
};

/* NULL when memory or descriptors have run out. */
struct redis_client *redis_client_new(struct loop *loop, const struct redis_settings *settings);

/* Fails the calls that are under way, whose on_done must send no more. */
void redis_client_free(struct redis_client *client);

void redis_send(struct redis_client *client, struct redis_call *call);

/* Why the settings cannot be right, if a server has said so; or NULL. */
const char *redis_client_misconfiguration(const struct redis_client *client);
