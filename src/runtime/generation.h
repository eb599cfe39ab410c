/* A policy together with the live things that it names. Workers only read it. */
#pragma once

#include "http/server.h"
#include "policy/policy.h"
#include "store/ledger.h"
#include "upstream/upstream.h"

/* Each array follows the numbering of the policy's. */
struct generation {
    const struct policy *policy;
    struct arena arena;
    struct entrance *entrances;
    struct ledger **ledgers;
    struct upstream **upstreams;
};

/* The policy must outlive it. What cannot be used, such as a wrong certificate, goes to `errors` as
 * the policy's own faults do; then it returns NULL. It opens no socket. */
struct generation *generation_new(const struct policy *policy, FILE *errors);
void generation_free(struct generation *generation);
