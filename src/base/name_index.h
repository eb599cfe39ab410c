/*
 * Finds a value by name. A zeroed index is empty and tells letter case apart. The hash has no
 * secret: anyone's names may be looked up, but only the operator's may be added.
 */
#pragma once

#include "base/arena.h"

struct name_index {
    struct name_slot *slots;
    uint32_t capacity; /* zero or a power of two */
    uint32_t count;
    bool ignores_case; /* set before the first name is added */
};

/* Adds a name that is not there yet, and borrows its bytes. `value` is not NULL. */
MUST_USE bool name_index_add(struct name_index *index, struct arena *arena, span name, void *value);

void *name_index_search(const struct name_index *index, span name);

/* The value, or NULL. */
static inline void *name_index_find(const struct name_index *index, span name) {
    return index->count == 0 ? NULL : name_index_search(index, name);
}
