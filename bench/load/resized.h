/* A generator that is out of memory has nothing to report, so it stops. */
#pragma once

#include <err.h>
#include <stdlib.h>

static inline void *resized(void *memory, size_t count, size_t size) {
    void *moved = reallocarray(memory, count, size);
    if (moved == NULL) {
        errx(EXIT_FAILURE, "out of memory");
    }
    return moved;
}
