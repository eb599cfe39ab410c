/* Many allocations with one lifetime. A zeroed arena is ready for use. */
#pragma once

#include <stdalign.h>

#include "base/span.h"

struct arena {
    char *next;
    size_t room;
    struct arena_block *blocks; /* from malloc, newest first */
};

/* An arena that uses up the caller's `buffer`, aligned as max_align_t, before it calls malloc. */
static inline struct arena arena_over(void *buffer, size_t size) {
    return (struct arena){.next = buffer, .room = size};
}

void *arena_grow(struct arena *arena, size_t size);

/* Uninitialised memory aligned for any type, or NULL when memory has run out. */
MUST_USE static inline void *arena_alloc(struct arena *arena, size_t size) {
    const size_t rounded = (size | (alignof(max_align_t) - 1)) + 1;
    if (size >= arena->room || rounded > arena->room) {
        return arena_grow(arena, size);
    }
    void *memory = arena->next;
    arena->next += rounded;
    arena->room -= rounded;
    return memory;
}

/* A zeroed array, or NULL. */
MUST_USE void *arena_calloc(struct arena *arena, size_t count, size_t size);

/* A copy that also ends in NUL. Its data is NULL when memory has run out. */
MUST_USE span arena_copy(struct arena *arena, span text);

/* How much it has taken from malloc. */
size_t arena_grown_bytes(const struct arena *arena);

/* Frees everything and leaves the arena zeroed. */
void arena_release(struct arena *arena);
