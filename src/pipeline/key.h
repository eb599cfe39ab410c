/*
 * The bytes of a key. Saved state and Redis hold hashes of them, so the format never changes.
 *
 * Each part is a byte for its space and then its value. Every part but the last has the value's
 * length between the two, seven bits to a byte, lowest first, the top bit set while more follow.
 */
#pragma once

#include "base/arena.h"

enum key_space {
    KEY_SPACE_VALUE = 'v',
    KEY_SPACE_ADDRESS = 'a',          /* `ip`: the bytes of address_key */
    KEY_SPACE_MISSING = 'm',          /* those bytes, in place of a missing part */
    KEY_SPACE_VERIFIED_MISSING = 'c', /* the same with valid credentials, which failures spare */
};

/* A client known by its host name has that in place of the address, in a space with this bit. */
enum { KEY_SPACE_NAMED = 0x80 };

struct key_piece {
    uint8_t space;
    span value;
};

/* Its data is NULL when memory has run out. */
static inline span key_encode(const struct key_piece *pieces, size_t count, struct arena *arena) {
    enum { PREFIX_MAX = 1 + 10 };
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += PREFIX_MAX + pieces[i].value.length;
    }
    char *bytes = arena_alloc(arena, size);
    size_t length = 0;
    for (size_t i = 0; bytes != NULL && i < count; i++) {
        const span value = pieces[i].value;
        bytes[length++] = (char)pieces[i].space;
        for (size_t rest = value.length, more = i + 1 < count; more; rest >>= 7) {
            more = rest > 0x7f;
            bytes[length++] = (char)((rest & 0x7f) | more << 7);
        }
        if (value.length > 0) {
            memcpy(bytes + length, value.data, value.length);
            length += value.length;
        }
    }
    return (span){bytes, length};
}

/* Takes the first piece out of what key_encode made. */
static inline struct key_piece key_take_piece(span *rest, bool is_last) {
    size_t start = 1;
    size_t length = is_last ? rest->length - 1 : 0;
    for (size_t shift = 0, more = !is_last; more; shift += 7) {
        const uint8_t byte = (uint8_t)rest->data[start++];
        length |= (size_t)(byte & 0x7f) << shift;
        more = byte >> 7;
    }
    const struct key_piece piece = {(uint8_t)rest->data[0], {rest->data + start, length}};
    *rest = span_after(*rest, start + length);
    return piece;
}
