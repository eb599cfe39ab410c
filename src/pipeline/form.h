/* The name=value pairs of a query string or a form. */
#pragma once

#include "base/arena.h"

/*
 * Takes pairs out of `*rest` up to the next that is named `name`, and gives its undecoded value.
 * Names are compared as frameworks read them: decoded, with a[b] as a.b. A list of one often
 * passes for its item, so a[] and a[b] are also values of a.
 */
bool form_next(span *rest, span name, span *value);

/* Undoes percent-escapes, and + if asked. Its data is NULL when memory has run out. */
span form_decode(span text, bool plus_is_space, struct arena *arena);
