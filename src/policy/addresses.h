/* Lists of addresses: `trusted_proxies`, and `ip` with its `allow` and `deny`. */
#pragma once

#include "base/address_set.h"
#include "policy/reader.h"

struct address_list {
    bool given;
    size_t count;
    struct address_set set;
};

struct address_rules {
    struct address_list allow;
    struct address_list deny;
};

/* `client` is NULL when only the client's host name is known; that is on no list. */
static inline bool address_rules_admit(const struct address_rules *rules,
                                       const struct address *client) {
    if (client == NULL) {
        return !rules->allow.given;
    }
    return !address_set_contains(&rules->deny.set, client) &&
           (!rules->allow.given || address_set_contains(&rules->allow.set, client));
}

setting_reader read_address_list;  /* struct address_list, from ranges and {file: PATH} */
setting_reader read_address_rules; /* struct address_rules */
