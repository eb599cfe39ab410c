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

static inline void text_add(struct text *text, span piece) {
    if (piece.length > text->capacity - text->length) {
        text->overflowed = true;
    } else if (piece.length > 0) {
        memcpy(text->data + text->length, piece.data, piece.length);
        text->length += piece.length;
    }
}

static inline void text_add_char(struct text *text, char c) {
    text_add(text, (span){&c, 1});
}

void text_add_decimal(struct text *text, uint64_t value);

/* Exactly `width` digits, with leading zeros. */
void text_add_padded(struct text *text, uint64_t value, size_t width);

/* Lower-case hexadecimal, exactly `width` digits (at most 16). */
void text_add_hex(struct text *text, uint64_t value, size_t width);

PRINTF_LIKE(2) void text_printf(struct text *text, const char *format, ...);
