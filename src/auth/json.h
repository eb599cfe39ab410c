/* What tokens, key sets and request bodies all need of jansson's values. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

/* Empty for NULL and for anything but a string. */
static inline span json_text(const json_t *value) {
    return (span){json_string_value(value), json_string_length(value)};
}

/* Whether the value is that string, or an array that has it. */
bool json_includes(const json_t *value, span text);

/* The member of that name, or else the value that a dotted path such as a.b.0 leads to. */
const json_t *json_lookup(const json_t *object, span path);

/* A copy of a string, or a number or boolean written out. Anything else is empty. */
MUST_USE bool json_scalar_text(const json_t *value, struct arena *arena, span *text);
