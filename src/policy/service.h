/* The `service` section. Its addresses join the policy's listeners, each with its role. */
#pragma once

#include "policy/limits.h"

enum { DESCRIPTOR_ENTRIES_MAX = 16 };

struct descriptor_entry {
    span key;
    span value; /* its data is NULL where any value matches, and becomes part of the limit's key */
};

/* Which limit one kind of Envoy's descriptors is charged to. */
struct policy_descriptor {
    span domain;
    struct descriptor_entry *entries;
    size_t entry_count;
    const struct policy_limit *limit;
};

struct policy_service {
    bool enabled;
    bool speaks_resp;
    span token; /* or empty */
    int64_t receipt_timeout_ns;
    uint64_t receipt_memory;  /* bytes, for each worker and kind of receipt */
    uint64_t throttle_memory; /* bytes, for the keys of CL.THROTTLE */
    struct policy_descriptor *descriptors;
    size_t descriptor_count;
};

/* struct policy_service. It comes after `listen` and `limits`. */
setting_reader read_service;

/* For a route with neither upstream nor respond, which only forward-auth can use. */
void check_route_can_be_asked(struct reader *reader, const struct node *definition,
                              const struct policy_limit *const *limits, size_t count);

/* Last of all: a policy needs routes or a service, and listens as a gateway only if it is one. */
void check_purpose(struct reader *reader, const struct node *root);
