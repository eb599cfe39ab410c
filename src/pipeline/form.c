#include "pipeline/form.h"

#include "base/percent.h"

enum { END_OF_NAME = -1, OPENING_BRACKET = -2 };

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
            return OPENING_BRACKET;
        } else {
            return (uint8_t)c;
        }
    }
    return END_OF_NAME;
}

static int as_dotted(int c) {
    return c == OPENING_BRACKET ? '.' : c;
}

static bool names_match(span sent, span wanted) {
    for (;;) {
        const int c = take_name_character(&sent);
        const int expected = take_name_character(&wanted);
        if (expected == END_OF_NAME) {
            return c == END_OF_NAME || c == OPENING_BRACKET;
        }
        if (as_dotted(c) != as_dotted(expected)) {
            return false;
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
