#include "http/h2_block.h"

#include <nghttp2/nghttp2.h>

enum {
    /* A field's first byte and two lengths. */
    FIELD_OVERHEAD_MAX = 1 + 2 * 5,
    LENGTH_PREFIX_MAX = 127,
    /* What every peer accepts. */
    FRAME_PAYLOAD_MAX = 16384,
};

/* RFC 7541 section 5.1. */
static char *put_length(char *end, size_t length) {
    if (length >= LENGTH_PREFIX_MAX) {
        *end++ = LENGTH_PREFIX_MAX;
        for (length -= LENGTH_PREFIX_MAX; length >= 0x80; length >>= 7) {
            *end++ = (char)(length | 0x80);
        }
    }
    *end++ = (char)length;
    return end;
}

/* Eight ASCII characters at a time. */
static uint64_t lower_case(uint64_t word) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t capitals = (word + ones * (0x80 - 'A')) & ~(word + ones * (0x7f - 'Z'));
    return word | (capitals & ones * 0x80) >> 2;
}

static char *put_name(char *end, span name) {
    uint64_t word = 0;
    if (name.length < sizeof word) {
        for (size_t i = 0; i < name.length; i++) {
            end[i] = ascii_lower(name.data[i]);
        }
        return end + name.length;
    }
    for (size_t done = 0; done < name.length; done += sizeof word) {
        const size_t start = done + sizeof word <= name.length ? done : name.length - sizeof word;
        memcpy(&word, name.data + start, sizeof word);
        word = lower_case(word);
        memcpy(end + start, &word, sizeof word);
    }
    return end + name.length;
}

struct h2_block *h2_block_new(struct arena *arena, const struct fields *lists, size_t list_count) {
    size_t size = sizeof(struct h2_block);
    for (size_t list = 0; list < list_count; list++) {
        size += fields_length(lists[list], FIELD_OVERHEAD_MAX);
    }
    struct h2_block *block = arena_alloc(arena, size);
    if (block == NULL) {
        return NULL;
    }
    char *end = block->bytes;
    for (size_t list = 0; list < list_count; list++) {
        for (size_t i = 0; i < lists[list].count; i++) {
            const struct field field = lists[list].items[i];
            *end++ = 0;
            end = put_name(put_length(end, field.name.length), field.name);
            end = put_length(end, field.value.length);
            copy_bytes(end, field.value.data, field.value.length);
            end += field.value.length;
        }
    }
    block->next = NULL;
    block->length = (size_t)(end - block->bytes);
    return block;
}

void h2_block_write(struct socket *socket, span frame, const struct h2_block *block) {
    INVARIANT(frame.length >= H2_FRAME_HEADER_LENGTH && frame.data[3] == NGHTTP2_HEADERS);
    char header[H2_FRAME_HEADER_LENGTH];
    memcpy(header, frame.data, sizeof header);
    span start = span_after(frame, sizeof header); /* at most a change of the table's size */
    span rest = {block->bytes, block->length};
    do {
        const size_t room = FRAME_PAYLOAD_MAX - start.length;
        const span piece = span_first(rest, rest.length < room ? rest.length : room);
        const size_t length = start.length + piece.length;
        rest = span_after(rest, piece.length);
        header[1] = (char)(length >> 8);
        header[2] = (char)length;
        header[4] = (char)((header[4] & NGHTTP2_FLAG_END_STREAM) |
                           (rest.length == 0 ? NGHTTP2_FLAG_END_HEADERS : 0));
        struct text text = socket_reserve(socket, sizeof header + length);
        text_add(&text, (span){header, sizeof header});
        text_add(&text, start);
        text_add(&text, piece);
        socket_commit(socket, &text);
        start.length = 0;
        header[3] = NGHTTP2_CONTINUATION;
        header[4] = 0;
    } while (rest.length > 0);
}
