/* Taking the fields of a line of text apart. Each function moves `*rest` past what it takes. */
#pragma once

#include "base/span.h"

static inline bool take_char(span *rest, char expected) {
    const bool found = rest->length > 0 && rest->data[0] == expected;
    *rest = span_after(*rest, found);
    return found;
}

static inline void skip_blanks(span *rest) {
    while (rest->length > 0 && (rest->data[0] == ' ' || rest->data[0] == '\t')) {
        *rest = span_after(*rest, 1);
    }
}

/* Up to the next blank, and then the blanks. */
static inline span take_word(span *rest) {
    size_t length = 0;
    while (length < rest->length && rest->data[length] != ' ' && rest->data[length] != '\t') {
        length++;
    }
    const span word = span_first(*rest, length);
    *rest = span_after(*rest, length);
    skip_blanks(rest);
    return word;
}

/* From `least` to `most` (at most 18) digits. */
static inline bool take_digits(span *rest, size_t least, size_t most, int64_t *value) {
    size_t length = 0;
    int64_t number = 0;
    for (; length < most && length < rest->length && ascii_is_digit(rest->data[length]); length++) {
        number = number * 10 + (rest->data[length] - '0');
    }
    *value = number;
    *rest = span_after(*rest, length);
    return length >= least;
}

/* What follows an opening quote, up to the first quote that no backslash escapes. Without one it
 * takes everything and returns false. */
static inline bool take_until_quote(span *rest, span *content) {
    for (size_t from = 0; from < rest->length;) {
        const char *quote = memchr(rest->data + from, '"', rest->length - from);
        if (quote == NULL) {
            break;
        }
        const size_t length = (size_t)(quote - rest->data);
        size_t backslashes = 0;
        while (backslashes < length - from && rest->data[length - backslashes - 1] == '\\') {
            backslashes++;
        }
        if (backslashes % 2 == 0) {
            *content = span_first(*rest, length);
            *rest = span_after(*rest, length + 1);
            return true;
        }
        from = length + 1;
    }
    *content = *rest;
    *rest = span_after(*rest, rest->length);
    return false;
}

/* A word, or a quoted field whose last quote may be missing; and then the blanks. */
static inline span take_field(span *rest) {
    span content;
    if (!take_char(rest, '"')) {
        return take_word(rest);
    }
    take_until_quote(rest, &content);
    skip_blanks(rest);
    return content;
}

/* Logs write a dash for nothing. */
static inline span unless_dash(span value) {
    return span_first(value, value.length == 1 && value.data[0] == '-' ? 0 : value.length);
}
