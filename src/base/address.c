#include "base/address.h"

#include <arpa/inet.h>

static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};

struct address address_from_ipv4(const uint8_t bytes[static 4]) {
    struct address address;
    memcpy(address.bytes, ipv4_prefix, sizeof ipv4_prefix);
    memcpy(address.bytes + sizeof ipv4_prefix, bytes, 4);
    return address;
}

bool address_is_ipv4(const struct address *address) {
    return memcmp(address->bytes, ipv4_prefix, sizeof ipv4_prefix) == 0;
}

bool address_is_loopback(const struct address *address) {
    return address_is_ipv4(address)
               ? address->bytes[sizeof ipv4_prefix] == 127
               : memcmp(address->bytes, &in6addr_loopback, sizeof address->bytes) == 0;
}

bool address_parse(span text, struct address *address) {
    char terminated[ADDRESS_TEXT_MAX];
    if (text.length == 0 || text.length >= sizeof terminated ||
        memchr(text.data, '\0', text.length) != NULL) {
        return false;
    }
    memcpy(terminated, text.data, text.length);
    terminated[text.length] = '\0';

    uint8_t ipv4[4];
    if (inet_pton(AF_INET, terminated, ipv4) == 1) {
        *address = address_from_ipv4(ipv4);
        return true;
    }
    return inet_pton(AF_INET6, terminated, address->bytes) == 1;
}

void text_add_address(struct text *text, const struct address *address) {
    if (!address_is_ipv4(address)) {
        char formatted[ADDRESS_TEXT_MAX];
        text_add(text, span_of(inet_ntop(AF_INET6, address->bytes, formatted, sizeof formatted)));
        return;
    }
    /* inet_ntop goes through sprintf, which costs as much as the rest of a request. */
    for (size_t i = sizeof ipv4_prefix; i < sizeof address->bytes; i++) {
        if (i > sizeof ipv4_prefix) {
            text_add_char(text, '.');
        }
        text_add_decimal(text, address->bytes[i]);
    }
}
