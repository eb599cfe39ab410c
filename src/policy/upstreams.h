/* The `upstreams` section, and a route's `upstream`. */
#pragma once

#include "policy/reader.h"

struct policy_server {
    span host;      /* a name or an address, with no brackets */
    span authority; /* host and port as written */
    uint16_t port;
};

struct policy_upstream {
    size_t index;
    span name; /* for a URL written on a route, that URL */
    struct policy_server server;
};

struct policy_upstreams {
    struct policy_upstream *items;
    size_t count;
    struct name_index by_name;
};

/* Makes room for every upstream that the document can define. It comes before the readers. */
bool reserve_upstreams(struct reader *reader, const struct node *root);

setting_reader read_upstreams;      /* struct policy_upstreams */
setting_reader read_route_upstream; /* const struct policy_upstream *, from a name or a URL */
