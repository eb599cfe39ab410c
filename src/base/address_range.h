/* Ranges of addresses, and the one address that stands for a client. */
#pragma once

#include "base/address.h"

enum { IPV6_PREFIX_DEFAULT = 56, ADDRESS_KEY_MAX = 16 };

/* Both ends belong to the range. */
struct address_range {
    struct address first;
    struct address last;
};

/* Reads ADDRESS, ADDRESS/BITS or FIRST-LAST. Bits set beyond the prefix are ignored. */
MUST_USE bool address_range_parse(span text, struct address_range *range);

/* Reads an address as proxies write it: bare, or with a port, brackets, quotes or a zone. */
MUST_USE bool address_parse_loosely(span text, struct address *address);

/* Loopback, link-local, carrier-grade NAT and the ranges of RFC 1918 and RFC 4193. */
bool address_is_private(const struct address *address);

/*
 * Writes the bytes that a client is counted by, and returns how many: 4 for IPv4, and 16 for IPv6,
 * zeroed beyond `ipv6_prefix` bits because one subscriber holds a whole prefix.
 */
size_t address_key(const struct address *address, unsigned ipv6_prefix,
                   uint8_t key[static ADDRESS_KEY_MAX]);
