#include "pipeline/json_scan.h"

struct scanner {
    const char *next;
    const char *end;
    struct field_values *values;
};

/* What is left of the path at some value. */
struct trail {
    bool on_path;
    span rest;
};

static char peek(const struct scanner *scanner) {
    return (char)(scanner->next < scanner->end ? *scanner->next : '\0');
}

static bool take(struct scanner *scanner, char expected) {
    const bool found = peek(scanner) == expected;
    scanner->next += found;
    return found;
}

static void skip_space(struct scanner *scanner) {
    for (char c; (c = peek(scanner)) == ' ' || c == '\n' || c == '\r' || c == '\t';) {
        scanner->next++;
    }
}

static bool take_digits(struct scanner *scanner) {
    const char *start = scanner->next;
    while (ascii_is_digit(peek(scanner))) {
        scanner->next++;
    }
    return scanner->next > start;
}

static bool take_number(struct scanner *scanner) {
    take(scanner, '-');
    if ((!take(scanner, '0') && !take_digits(scanner)) ||
        (take(scanner, '.') && !take_digits(scanner))) {
        return false;
    }
    if (!take(scanner, 'e') && !take(scanner, 'E')) {
        return true;
    }
    scanner->next += peek(scanner) == '+' || peek(scanner) == '-';
    return take_digits(scanner);
}

static bool take_word(struct scanner *scanner, span word) {
    const bool found = span_starts_with(span_between(scanner->next, scanner->end), word);
    scanner->next += found ? word.length : 0;
    return found;
}

/* Takes what follows a backslash, and returns the UTF-16 unit that it stands for, or -1. */
static int take_escape(struct scanner *scanner) {
    static const char meanings[128] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    const uint8_t letter = (uint8_t)peek(scanner);
    if (letter < sizeof meanings && meanings[letter] != '\0') {
        scanner->next++;
        return meanings[letter];
    }
    int unit = take(scanner, 'u') ? 0 : -1;
    for (int i = 0; i < 4 && unit >= 0; i++) {
        const int digit = ascii_hex_value(peek(scanner));
        unit = digit >= 0 ? unit * 16 + digit : -1;
        scanner->next += digit >= 0;
    }
    return unit;
}

static bool take_string(struct scanner *scanner) {
    if (!take(scanner, '"')) {
        return false;
    }
    for (;;) {
        const char *next = scanner->next;
        while (next < scanner->end && (uint8_t)*next >= ' ' && *next != '"' && *next != '\\') {
            next++;
        }
        scanner->next = next;
        if (!take(scanner, '\\')) {
            return take(scanner, '"');
        }
        if (take_escape(scanner) < 0) {
            return false;
        }
    }
}

/* Takes a byte or an escape out of a valid name, as UTF-8. */
static span take_name_piece(struct scanner *name, char buffer[static 3]) {
    /* Go folds the long s and the Kelvin sign to these. */
    enum { LONG_S = 0x17f, KELVIN = 0x212a };
    const int unit = take_word(name, SPAN("\xc5\xbf"))       ? LONG_S
                     : take_word(name, SPAN("\xe2\x84\xaa")) ? KELVIN
                     : take(name, '\\')                      ? take_escape(name)
                                                             : -1;
    if (unit < 0) {
        return (span){name->next++, 1};
    }
    if (unit == LONG_S || unit == KELVIN) {
        return unit == LONG_S ? SPAN("s") : SPAN("k");
    }
    const size_t length = unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
    buffer[0] = (char)(length == 1 ? unit : length == 2 ? 0xc0 | unit >> 6 : 0xe0 | unit >> 12);
    buffer[1] = (char)(0x80 | (unit >> (length == 3 ? 6 : 0) & 0x3f));
    buffer[2] = (char)(0x80 | (unit & 0x3f));
    return (span){buffer, length};
}

/* A name may hold dots itself, and so take several steps of the path at once. */
static struct trail follow_name(struct trail trail, struct scanner name) {
    while (trail.on_path && name.next < name.end) {
        char buffer[3];
        const span piece = take_name_piece(&name, buffer);
        trail.on_path = piece.length <= trail.rest.length &&
                        bytes_equal_folded(piece.data, trail.rest.data, piece.length);
        trail.rest = span_after(trail.rest, trail.on_path ? piece.length : 0);
    }
    trail.on_path = trail.on_path && span_cut(&trail.rest, '.').length == 0;
    return trail;
}

static bool scan_value(struct scanner *scanner, struct trail trail, unsigned depth);

static bool scan_members(struct scanner *scanner, struct trail trail, unsigned depth) {
    do {
        skip_space(scanner);
        const char *quote = scanner->next;
        if (!take_string(scanner)) {
            return false;
        }
        const struct scanner name = {.next = quote + 1, .end = scanner->next - 1};
        skip_space(scanner);
        if (!take(scanner, ':') || !scan_value(scanner, follow_name(trail, name), depth)) {
            return false;
        }
    } while (take(scanner, ','));
    return take(scanner, '}');
}

static bool scan_items(struct scanner *scanner, struct trail trail, unsigned depth) {
    uint64_t wanted = 0;
    const bool indexed = trail.on_path && span_to_u64(span_cut(&trail.rest, '.'), &wanted);
    uint64_t position = 0;
    do {
        trail.on_path = indexed && position++ == wanted;
        if (!scan_value(scanner, trail, depth)) {
            return false;
        }
    } while (take(scanner, ','));
    return take(scanner, ']');
}

static bool scan_bare_value(struct scanner *scanner, struct trail trail, unsigned depth) {
    const char first = peek(scanner);
    if (first == '{' || first == '[') {
        scanner->next++;
        skip_space(scanner);
        return depth < JSON_DEPTH_MAX &&
               (first == '{' ? take(scanner, '}') || scan_members(scanner, trail, depth + 1)
                             : take(scanner, ']') || scan_items(scanner, trail, depth + 1));
    }
    return first == '"'   ? take_string(scanner)
           : first == 't' ? take_word(scanner, SPAN("true"))
           : first == 'f' ? take_word(scanner, SPAN("false"))
           : first == 'n' ? take_word(scanner, SPAN("null"))
                          : take_number(scanner);
}

/* Takes the space on both sides too. */
static bool scan_value(struct scanner *scanner, struct trail trail, unsigned depth) {
    skip_space(scanner);
    const char *start = scanner->next;
    const bool arrived = trail.on_path && trail.rest.length == 0;
    trail.on_path = trail.on_path && !arrived;
    if (!scan_bare_value(scanner, trail, depth)) {
        return false;
    }
    if (arrived) {
        field_values_add(scanner->values, span_between(start, scanner->next));
    }
    skip_space(scanner);
    return true;
}

bool json_scan(span document, span path, struct field_values *values) {
    struct scanner scanner = {document.data, document.data + document.length, values};
    take_word(&scanner, SPAN("\xef\xbb\xbf"));
    skip_space(&scanner);
    return (peek(&scanner) == '{' || peek(&scanner) == '[') &&
           scan_value(&scanner, (struct trail){true, path}, 0) && scanner.next == scanner.end;
}

struct json_tour json_tour_start(span container) {
    struct scanner scanner = {.next = container.data, .end = container.data + container.length};
    take_word(&scanner, SPAN("\xef\xbb\xbf"));
    skip_space(&scanner);
    return (struct json_tour){span_between(scanner.next, scanner.end),
                              .is_object = peek(&scanner) == '{'};
}

static bool take_name(struct scanner *scanner, span *name) {
    const char *start = scanner->next;
    if (!take_string(scanner)) {
        return false;
    }
    *name = span_between(start, scanner->next);
    skip_space(scanner);
    return take(scanner, ':');
}

bool json_tour_next(struct json_tour *tour, span *name, span *value) {
    struct scanner scanner = {.next = tour->rest.data, .end = tour->rest.data + tour->rest.length};
    const char closer = tour->is_object ? '}' : ']';
    if (!tour->has_begun && !take(&scanner, tour->is_object ? '{' : '[')) {
        return false;
    }
    skip_space(&scanner);
    if (take(&scanner, closer)) {
        skip_space(&scanner);
        tour->is_complete = scanner.next == scanner.end;
        return false;
    }
    if (tour->has_begun && !take(&scanner, ',')) {
        return false;
    }
    skip_space(&scanner);
    if (tour->is_object && !take_name(&scanner, name)) {
        return false;
    }
    skip_space(&scanner);
    const char *start = scanner.next;
    if (!scan_bare_value(&scanner, (struct trail){0}, 1)) {
        return false;
    }
    *value = span_between(start, scanner.next);
    tour->rest = span_between(scanner.next, scanner.end);
    tour->has_begun = true;
    return true;
}
