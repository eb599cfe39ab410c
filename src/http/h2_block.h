/* HTTP/2 header blocks, encoded here rather than by nghttp2, whose table search and Huffman coding
 * cost more than the rest of a request. Every field is a literal that no table remembers (RFC 7541
 * section 6.2.2), so a block can follow whatever nghttp2 itself has encoded, and secrets in one
 * response cannot be guessed from the size of another. */
#pragma once

#include "base/arena.h"
#include "base/field.h"
#include "io/socket.h"

enum { H2_FRAME_HEADER_LENGTH = 9 };

struct h2_block {
    struct h2_block *next; /* for its stream's queue */
    size_t length;
    char bytes[];
};

/* All the lists' fields, in order. NULL when memory has run out. */
struct h2_block *h2_block_new(struct arena *arena, const struct fields *lists, size_t list_count);

/* Writes a whole HEADERS `frame` with `block` added, in CONTINUATION frames where it must. */
void h2_block_write(struct socket *socket, span frame, const struct h2_block *block);
