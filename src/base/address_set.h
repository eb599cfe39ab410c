/* An immutable set of address ranges. A zeroed set is empty. */
#pragma once

#include "base/address_range.h"
#include "base/arena.h"

struct address_set {
    const struct address_family *ipv4; /* NULL without ranges of that family */
    const struct address_family *ipv6;
};

/* Ranges may overlap, in any order. An IPv6 range holds no IPv4 address, not even ::/0. */
MUST_USE bool address_set_build(struct address_set *set, struct arena *arena,
                                const struct address_range *ranges, size_t count);

static inline bool address_set_is_empty(const struct address_set *set) {
    return set->ipv4 == NULL && set->ipv6 == NULL;
}

bool address_set_search(const struct address_set *set, const struct address *address);

static inline bool address_set_contains(const struct address_set *set,
                                        const struct address *address) {
    return !address_set_is_empty(set) && address_set_search(set, address);
}
