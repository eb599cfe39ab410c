/* A queue of contiguous bytes from a loop's pool. NULL is the empty buffer, and costs nothing. */
#pragma once

#include "base/recycler.h"
#include "base/span.h"

enum { BUFFER_SIZE_CLASSES = 4 };

struct buffer_pool {
    struct recycler classes[BUFFER_SIZE_CLASSES];
};

struct buffer {
    size_t start;
    size_t end;
    size_t capacity;
    char bytes[];
};

void buffer_pool_init(struct buffer_pool *pool);
void buffer_pool_empty(struct buffer_pool *pool);

static inline size_t buffer_length(const struct buffer *buffer) {
    return buffer == NULL ? 0 : buffer->end - buffer->start;
}

static inline span buffer_span(const struct buffer *buffer) {
    return buffer == NULL ? SPAN("") : (span){buffer->bytes + buffer->start, buffer_length(buffer)};
}

char *buffer_grow(struct buffer_pool *pool, struct buffer **buffer, size_t length);

/* Room for `length` more bytes, which count once `end` is moved. NULL when memory has run out. */
MUST_USE static inline char *buffer_reserve(struct buffer_pool *pool, struct buffer **buffer,
                                            size_t length) {
    struct buffer *current = *buffer;
    if (current != NULL && current->capacity - current->end >= length) {
        return current->bytes + current->end;
    }
    return buffer_grow(pool, buffer, length);
}

MUST_USE bool buffer_append(struct buffer_pool *pool, struct buffer **buffer, span bytes);

/* Drops the first `length` bytes, and the buffer itself once it is empty. */
void buffer_consume(struct buffer_pool *pool, struct buffer **buffer, size_t length);

void buffer_release(struct buffer_pool *pool, struct buffer **buffer);
