#include "base/address_range.h"

enum { ADDRESS_BITS = 128, IPV4_BITS = 32, IPV4_OFFSET = 12 };

static struct address_range range_of_prefix(const struct address *address, unsigned bits) {
    struct address_range range = {*address, *address};
    for (unsigned i = bits / 8; i < sizeof address->bytes; i++) {
        const uint8_t host_bits = (uint8_t)(i == bits / 8 ? 0xffU >> (bits % 8) : 0xffU);
        range.first.bytes[i] &= (uint8_t)~host_bits;
        range.last.bytes[i] |= host_bits;
    }
    return range;
}

static bool contains(span text, char c) {
    return text.length > 0 && memchr(text.data, c, text.length) != NULL;
}

bool address_range_parse(span text, struct address_range *range) {
    span rest = text;
    if (contains(text, '-')) {
        return address_parse(span_trim(span_cut(&rest, '-')), &range->first) &&
               address_parse(span_trim(rest), &range->last) &&
               address_is_ipv4(&range->first) == address_is_ipv4(&range->last) &&
               memcmp(&range->first, &range->last, sizeof range->first) <= 0;
    }
    const span written = span_trim(span_cut(&rest, '/'));
    const uint64_t width = contains(written, ':') ? ADDRESS_BITS : IPV4_BITS;
    uint64_t bits = width;
    struct address address;
    if (!address_parse(written, &address) ||
        (contains(text, '/') && (!span_to_u64(span_trim(rest), &bits) || bits > width))) {
        return false;
    }
    *range = range_of_prefix(&address, (unsigned)(ADDRESS_BITS - width + bits));
    return true;
}

static bool is_port(span text) {
    uint64_t port = 0;
    return span_to_u64(text, &port) && port <= UINT16_MAX;
}

bool address_parse_loosely(span text, struct address *address) {
    if (text.length >= 2 && text.data[0] == '"' && text.data[text.length - 1] == '"') {
        text = (span){text.data + 1, text.length - 2};
    }
    span rest = text;
    if (span_starts_with(text, SPAN("[")) && contains(text, ']')) {
        text = span_after(span_cut(&rest, ']'), 1);
        if (rest.length > 0 && (rest.data[0] != ':' || !is_port(span_after(rest, 1)))) {
            return false;
        }
    } else {
        const span before_colon = span_cut(&rest, ':');
        text = is_port(rest) ? before_colon : text;
    }
    return address_parse(span_cut(&text, '%'), address);
}

bool address_is_private(const struct address *address) {
    if (address_is_loopback(address)) {
        return true;
    }
    if (!address_is_ipv4(address)) {
        const uint8_t *bytes = address->bytes;
        return (bytes[0] & 0xfe) == 0xfc || (bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80);
    }
    const uint8_t first = address->bytes[IPV4_OFFSET];
    const uint8_t second = address->bytes[IPV4_OFFSET + 1];
    return first == 10 || (first == 172 && (second & 0xf0) == 16) ||
           (first == 192 && second == 168) || (first == 169 && second == 254) ||
           (first == 100 && (second & 0xc0) == 64);
}

size_t address_key(const struct address *address, unsigned ipv6_prefix,
                   uint8_t key[static ADDRESS_KEY_MAX]) {
    if (address_is_ipv4(address)) {
        memcpy(key, address->bytes + IPV4_OFFSET, 4);
        return 4;
    }
    const struct address_range range = range_of_prefix(address, ipv6_prefix);
    memcpy(key, range.first.bytes, ADDRESS_KEY_MAX);
    return ADDRESS_KEY_MAX;
}
