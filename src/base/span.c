#include "base/span.h"

bool bytes_equal_folded(const char *a, const char *b, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (a[i] != b[i] && ascii_lower(a[i]) != ascii_lower(b[i])) {
            return false;
        }
    }
    return true;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

span span_trim(span text) {
    while (text.length > 0 && is_blank(text.data[0])) {
        text = span_after(text, 1);
    }
    while (text.length > 0 && is_blank(text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}

span span_cut(span *rest, char separator) {
    const span all = *rest;
    const char *found = all.length > 0 ? memchr(all.data, separator, all.length) : NULL;
    const span piece = found != NULL ? span_between(all.data, found) : all;
    *rest = span_after(all, piece.length + (found != NULL));
    return piece;
}

bool span_to_u64(span text, uint64_t *value) {
    uint64_t total = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!ascii_is_digit(text.data[i]) || __builtin_mul_overflow(total, 10U, &total) ||
            __builtin_add_overflow(total, (unsigned)(text.data[i] - '0'), &total)) {
            return false;
        }
    }
    *value = total;
    return text.length > 0;
}
