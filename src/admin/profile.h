/* What is known of a client that an operator names by its user, tenant, API key or address. */
#pragma once

#include "admin/call.h"
#include "runtime/recent_refusals.h"

struct profile {
    struct identity identity;
    bool has_address;
    struct address address;

    /* Whom the operator named: the most particular of those given. */
    bool has_subject;
    enum subject_kind subject_kind;
    span subject;
};

/* Reads the query's user, tenant, api_key, plan and ip. If it fails it has answered the call. */
bool profile_from_query(struct admin_call *call, struct profile *profile);

/*
 * Fills in what was not given from the client's last refusal, the API keys and `tenants`. A token
 * is known only from a refusal.
 */
void profile_complete(const struct admin_call *call, struct profile *profile);

static inline bool profile_has_credentials(const struct profile *profile) {
    const struct identity *identity = &profile->identity;
    return identity->user.length + identity->tenant.length + identity->api_key.length > 0;
}

/* The subject's recent refusals, as a JSON array with an entry for each limit. */
json_t *profile_refusals(const struct admin_call *call, const struct profile *profile);
