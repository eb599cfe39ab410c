/* IP addresses in one spelling: IPv4 is held as IPv4-mapped IPv6, so the two never differ. */
#pragma once

#include "base/text.h"

enum { ADDRESS_TEXT_MAX = 46 };

struct address {
    uint8_t bytes[16];
};

struct address address_from_ipv4(const uint8_t bytes[static 4]);
bool address_is_ipv4(const struct address *address);
bool address_is_loopback(const struct address *address);

/* Reads a bare address: no port, brackets or zone. */
MUST_USE bool address_parse(span text, struct address *address);

/* Dotted decimal for IPv4, RFC 5952 for IPv6. */
void text_add_address(struct text *text, const struct address *address);
