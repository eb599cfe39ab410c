/* Writing into a caller's fixed buffer. What does not fit is left out, and the writer remembers. */
#pragma once

#include "base/span.h"

enum { DECIMAL_MAX_LENGTH = 20 };

struct text {
    char *data;
    size_t length;
    size_t capacity;
    bool overflowed;
};

static inline struct text text_over(char *buffer, size_t capacity) {
    return (struct text){.data = buffer, .capacity = capacity};
}

static inline span text_span(const struct text *text) {
    return (span){text->data, text->length};
}

/* memcpy, without the call for the few bytes of a name or a number: two moves that may overlap. */
__attribute__((always_inline)) static inline void copy_bytes(char *to, const char *from,
                                                             size_t length) {
    if (__builtin_constant_p(length) || length > 32) {
        memcpy(to, from, length);
    } else if (length >= 16) {
        memcpy(to, from, 16);
        memcpy(to + length - 16, from + length - 16, 16);
    } else if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length > 0) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

__attribute__((always_inline)) static inline void text_add(struct text *text, span piece) {
    const size_t length = text->length;
    if (piece.length > text->capacity - length) {
        text->overflowed = true;
    } else if (piece.length > 0) {
        text->length = length + piece.length;
        copy_bytes(text->data + length, piece.data, piece.length);
    }
}

static inline void text_add_char(struct text *text, char c) {
    text_add(text, (span){&c, 1});
}

void text_add_digits(struct text *text, uint64_t value);

static inline void text_add_decimal(struct text *text, uint64_t value) {
    if (value < 10) {
        text_add_char(text, (char)('0' + value));
    } else {
        text_add_digits(text, value);
    }
}

/* Exactly `width` digits, with leading zeros. */
void text_add_padded(struct text *text, uint64_t value, size_t width);

/* Lower-case hexadecimal, exactly `width` digits (at most 16). */
void text_add_hex(struct text *text, uint64_t value, size_t width);

PRINTF_LIKE(2) void text_printf(struct text *text, const char *format, ...);
