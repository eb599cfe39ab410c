/* The `listen` setting. */
#pragma once

#include "policy/reader.h"

struct policy_listener {
    span host;     /* a name or an address, with no brackets; empty for every interface */
    uint16_t port; /* 0 lets the system choose */
};

struct policy_listeners {
    struct policy_listener *items;
    size_t count;
};

/* 127.0.0.1:8080 */
struct policy_listeners default_listeners(void);

setting_reader read_listeners; /* struct policy_listeners */
