/* The `store` section. */
#pragma once

#include "limit/redis/fleet.h"
#include "limit/rule.h"
#include "policy/reader.h"

enum { STORE_SERVERS_MAX = 64 };

struct store_server {
    span host; /* with no brackets */
    uint16_t port;
};

struct store_login {
    span username; /* both may be empty */
    span password;
};

struct policy_sentinel {
    span master; /* empty without Sentinels */
    struct store_login login;
};

struct policy_store {
    struct store_server *servers;
    size_t server_count; /* 0 is this process's memory */
    bool secure;
    unsigned database;
    struct store_login login;
    struct policy_sentinel sentinel;
    bool cluster;
    span prefix;
    int64_t timeout_ns;
    enum on_failure on_failure;
    span ca, cert, key; /* files, or empty */
    struct place place;
};

setting_reader read_store; /* struct policy_store */
setting_reader read_sync;  /* enum sync */

bool policy_stores_equal(const struct policy_store *a, const struct policy_store *b);

/* Reports a `sync` that the limit's algorithm cannot have. */
void check_sync(struct reader *reader, const struct node *definition, enum sync sync,
                const struct rule *rule);
