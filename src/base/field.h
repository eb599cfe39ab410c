/* A message's header fields, in the order and letter case in which they were sent. */
#pragma once

#include "base/span.h"

struct field {
    span name;
    span value;
};

struct fields {
    struct field *items;
    size_t count;
};

/* CGI and its heirs make _ of a dash; PHP does so with a dot, and lighttpd with any punctuation. */
static inline char field_name_character(char c) {
    const char lower = ascii_lower(c);
    return (char)(ascii_is_digit(c) || (lower >= 'a' && lower <= 'z') ? lower : '-');
}

/* Whether some upstream would take the two names for one. */
static inline bool field_names_match(span a, span b) {
    if (a.length != b.length) {
        return false;
    }
    for (size_t i = 0; i < a.length; i++) {
        if (a.data[i] != b.data[i] &&
            field_name_character(a.data[i]) != field_name_character(b.data[i])) {
            return false;
        }
    }
    return true;
}

/* The first field of that name, or NULL. */
static inline const struct field *fields_find(struct fields fields, span name) {
    for (size_t i = 0; i < fields.count; i++) {
        if (span_equal_folded(fields.items[i].name, name)) {
            return &fields.items[i];
        }
    }
    return NULL;
}

/* The first such field's value, or nothing. */
static inline span fields_value(struct fields fields, span name) {
    const struct field *field = fields_find(fields, name);
    return field != NULL ? field->value : SPAN("");
}

/* Removes every field of that name. */
static inline void fields_remove(struct fields *fields, span name) {
    size_t kept = 0;
    for (size_t i = 0; i < fields->count; i++) {
        if (!span_equal_folded(fields->items[i].name, name)) {
            fields->items[kept++] = fields->items[i];
        }
    }
    fields->count = kept;
}

/* The bytes of all names and values, with `overhead` more for each field. */
static inline size_t fields_length(struct fields fields, size_t overhead) {
    size_t length = fields.count * overhead;
    for (size_t i = 0; i < fields.count; i++) {
        length += fields.items[i].name.length + fields.items[i].value.length;
    }
    return length;
}
