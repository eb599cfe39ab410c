/* A limit's `exempt` setting. */
#pragma once

#include "auth/identity.h"
#include "base/address_set.h"
#include "policy/reader.h"

struct exemptions {
    size_t count;
    struct address_set addresses;
    struct name_index users;
    struct name_index tenants;
    struct name_index api_keys;
};

/* `client` is NULL when only the client's host name is known. */
static inline bool is_exempt(const struct exemptions *exempt, const struct address *client,
                             const struct identity *identity) {
    return exempt->count > 0 &&
           ((client != NULL && address_set_contains(&exempt->addresses, client)) ||
            name_index_find(&exempt->users, identity->user) != NULL ||
            name_index_find(&exempt->tenants, identity->tenant) != NULL ||
            name_index_find(&exempt->api_keys, identity->api_key) != NULL);
}

setting_reader read_exemptions; /* struct exemptions */
