/* An address with a port, and its conversions to and from the kernel's forms. */
#pragma once

#include <netinet/in.h>

#include "base/address.h"

enum { SOCKET_ADDRESS_TEXT_MAX = ADDRESS_TEXT_MAX + sizeof "[]:65535" };

struct socket_address {
    struct address ip;
    uint16_t port;
};

union kernel_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct socket_address socket_address_from_kernel(const struct sockaddr *address);
socklen_t socket_address_to_kernel(const struct socket_address *address,
                                   union kernel_address *kernel);

bool socket_address_equal(const struct socket_address *a, const struct socket_address *b);

/* Writes 192.0.2.1:80 or [2001:db8::1]:80, with a NUL, and returns `buffer`. */
const char *socket_address_text(const struct socket_address *address,
                                char buffer[static SOCKET_ADDRESS_TEXT_MAX]);
