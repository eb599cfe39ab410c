#include "io/socket_address.h"

struct socket_address socket_address_from_kernel(const struct sockaddr *address) {
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const void *)address;
        return (struct socket_address){address_from_ipv4((const uint8_t *)&ipv4->sin_addr),
                                       ntohs(ipv4->sin_port)};
    }
    const struct sockaddr_in6 *ipv6 = (const void *)address;
    struct socket_address converted = {.port = ntohs(ipv6->sin6_port)};
    memcpy(converted.ip.bytes, &ipv6->sin6_addr, sizeof converted.ip.bytes);
    return converted;
}

socklen_t socket_address_to_kernel(const struct socket_address *address,
                                   union kernel_address *kernel) {
    const uint8_t *bytes = address->ip.bytes;
    if (address_is_ipv4(&address->ip)) {
        kernel->ipv4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(address->port)};
        const size_t size = sizeof kernel->ipv4.sin_addr;
        memcpy(&kernel->ipv4.sin_addr, bytes + sizeof address->ip.bytes - size, size);
        return sizeof kernel->ipv4;
    }
    kernel->ipv6 =
        (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
    memcpy(&kernel->ipv6.sin6_addr, bytes, sizeof address->ip.bytes);
    return sizeof kernel->ipv6;
}

bool socket_address_equal(const struct socket_address *a, const struct socket_address *b) {
    return a->port == b->port && memcmp(a->ip.bytes, b->ip.bytes, sizeof a->ip.bytes) == 0;
}

const char *socket_address_text(const struct socket_address *address,
                                char buffer[static SOCKET_ADDRESS_TEXT_MAX]) {
    struct text text = text_over(buffer, SOCKET_ADDRESS_TEXT_MAX);
    const bool bracketed = !address_is_ipv4(&address->ip);
    text_add(&text, bracketed ? SPAN("[") : SPAN(""));
    text_add_address(&text, &address->ip);
    text_printf(&text, "%s:%u", bracketed ? "]" : "", address->port);
    return buffer;
}
