#include "io/buffer.h"

static const struct {
    size_t capacity;
    size_t most_kept;
} size_classes[BUFFER_SIZE_CLASSES] = {
    {2 * 1024, 1024},
    {16 * 1024, 128},
    {64 * 1024, 64},
    {272 * 1024, 32}, /* one bulk read, with its framing */
};

void buffer_pool_init(struct buffer_pool *pool) {
    for (size_t i = 0; i < BUFFER_SIZE_CLASSES; i++) {
        pool->classes[i] = recycler_of(sizeof(struct buffer) + size_classes[i].capacity,
                                       size_classes[i].most_kept);
    }
}

void buffer_pool_empty(struct buffer_pool *pool) {
    for (size_t i = 0; i < BUFFER_SIZE_CLASSES; i++) {
        recycler_empty(&pool->classes[i]);
    }
}

/* BUFFER_SIZE_CLASSES when no class is large enough. */
static size_t class_of(size_t capacity) {
    size_t size_class = 0;
    while (size_class < BUFFER_SIZE_CLASSES && size_classes[size_class].capacity < capacity) {
        size_class++;
    }
    return size_class;
}

char *buffer_grow(struct buffer_pool *pool, struct buffer **buffer, size_t length) {
    const span held = buffer_span(*buffer);
    const size_t needed = held.length + length;
    const size_t size_class = class_of(needed);
    const bool pooled = size_class < BUFFER_SIZE_CLASSES;
    const size_t capacity = pooled ? size_classes[size_class].capacity : needed * 2;
    struct buffer *larger =
        pooled ? recycler_take(&pool->classes[size_class]) : malloc(sizeof *larger + capacity);
    if (larger == NULL) {
        return NULL;
    }
    *larger = (struct buffer){.end = held.length, .capacity = capacity};
    if (*buffer != NULL) {
        memcpy(larger->bytes, held.data, held.length);
        buffer_release(pool, buffer);
    }
    *buffer = larger;
    return larger->bytes + larger->end;
}

bool buffer_append(struct buffer_pool *pool, struct buffer **buffer, span bytes) {
    if (bytes.length == 0) {
        return true;
    }
    char *room = buffer_reserve(pool, buffer, bytes.length);
    if (room == NULL) {
        return false;
    }
    memcpy(room, bytes.data, bytes.length);
    (*buffer)->end += bytes.length;
    return true;
}

void buffer_consume(struct buffer_pool *pool, struct buffer **buffer, size_t length) {
    if (length >= buffer_length(*buffer)) {
        buffer_release(pool, buffer);
    } else {
        (*buffer)->start += length;
    }
}

void buffer_release(struct buffer_pool *pool, struct buffer **buffer) {
    if (*buffer == NULL) {
        return;
    }
    const size_t size_class = class_of((*buffer)->capacity);
    if (size_class < BUFFER_SIZE_CLASSES) {
        recycler_give(&pool->classes[size_class], *buffer);
    } else {
        free(*buffer);
    }
    *buffer = NULL;
}
