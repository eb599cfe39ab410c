/* A group of servers behind one name, as all threads share it: their addresses and their health. */
#pragma once

#include <openssl/types.h>

#include "base/span.h"

enum { UPSTREAM_SERVERS_MAX = 64 };

struct upstream_server {
    const char *host; /* a name or an address, without brackets */
    uint16_t port;
    bool secure;
    span authority;   /* as in its URL */
    span host_header; /* empty passes the client's on */
};

struct health_check {
    span path; /* empty for no active checks */
    int64_t interval_ns;
    int64_t timeout_ns;
};

struct upstream_settings {
    const char *name;
    const struct upstream_server *servers;
    size_t server_count;
    SSL_CTX *tls; /* for the secure servers */
    struct health_check health;
    int64_t connect_timeout_ns;
    PRINTF_LIKE(1) void (*notice)(const char *format, ...);
};

struct upstream;

/* Copies the settings. It has no addresses until a keeper finds them. NULL when out of memory. */
struct upstream *upstream_new(const struct upstream_settings *settings);

/* Whether it was made from such settings, apart from `tls`. */
bool upstream_matches(const struct upstream *upstream, const struct upstream_settings *settings);

/* Of its servers' addresses. */
struct upstream_health {
    size_t up;
    size_t down;
};

struct upstream_health upstream_health(struct upstream *upstream);

/* Pools and keepers hold references of their own. */
struct upstream *upstream_retain(struct upstream *upstream);
void upstream_release(struct upstream *upstream);
