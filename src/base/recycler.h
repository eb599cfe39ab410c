/* One thread's bounded stock of freed blocks of one size, so that steady work calls no malloc. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

/* Under AddressSanitizer nothing is kept, so that it still sees every use after free. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define RECYCLER_KEEPS_NOTHING
#endif
#endif

struct recycler {
    size_t block_size;
    size_t vacancies;
    struct recycled {
        struct recycled *next;
    } * stock;
};

static inline struct recycler recycler_of(size_t block_size, size_t most_kept) {
#ifdef RECYCLER_KEEPS_NOTHING
    most_kept = 0;
#endif
    return (struct recycler){.block_size = block_size, .vacancies = most_kept};
}

/* An uninitialised block, or NULL when memory has run out. */
MUST_USE static inline void *recycler_take(struct recycler *recycler) {
    struct recycled *block = recycler->stock;
    if (block == NULL) {
        return malloc(recycler->block_size);
    }
    recycler->stock = block->next;
    recycler->vacancies++;
    return block;
}

static inline void recycler_give(struct recycler *recycler, void *memory) {
    struct recycled *block = memory;
    if (recycler->vacancies == 0) {
        free(block);
        return;
    }
    block->next = recycler->stock;
    recycler->stock = block;
    recycler->vacancies--;
}

static inline void recycler_empty(struct recycler *recycler) {
    while (recycler->stock != NULL) {
        free(recycler_take(recycler));
    }
}
