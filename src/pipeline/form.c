#include "pipeline/form.h"

#include "base/percent.h"

enum { END_OF_NAME = -1 };

static char take_decoded(span *rest, bool plus_is_space) {
    bool escaped = false;
    const char c = percent_take(rest, &escaped);
    return (char)(c == '+' && plus_is_space && !escaped ? ' ' : c);
}

static int take_name_character(span *rest) {
    bool opens = false;
    while (rest->length > 0) {
        const span before = *rest;
        const char c = take_decoded(rest, true);
        if (c == '[' || c == ']') {
            opens = c == '[';
        } else if (opens) {
            *rest = before;
            return '.';
        } else {
            return (uint8_t)c;
        }
    }
    return END_OF_NAME;
}

static bool names_match(span a, span b) {
    for (;;) {
        const int c = take_name_character(&a);
        if (c != take_name_character(&b)) {
            return false;
        }
        if (c == END_OF_NAME) {
            return true;
        }
    }
}

bool form_next(span *rest, span name, span *value) {
    while (rest->length > 0) {
        *value = span_cut(rest, '&');
        if (names_match(span_cut(value, '='), name)) {
            return true;
        }
    }
    return false;
}

span form_decode(span text, bool plus_is_space, struct arena *arena) {
    char *decoded = arena_alloc(arena, text.length);
    size_t length = 0;
    while (decoded != NULL && text.length > 0) {
        decoded[length++] = take_decoded(&text, plus_is_space);
    }
    return (span){decoded, length};
}
