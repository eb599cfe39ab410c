#include "base/arena.h"

#include <stdlib.h>

enum { FIRST_BLOCK_SIZE = 4096, LARGEST_SHARED_BLOCK_SIZE = 256 * 1024 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *arena_grow(struct arena *arena, size_t size) {
    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    const size_t rounded = (size | (alignof(max_align_t) - 1)) + 1;
    size_t block_size = arena->blocks == NULL ? FIRST_BLOCK_SIZE : arena->blocks->size * 2;
    if (block_size > LARGEST_SHARED_BLOCK_SIZE) {
        block_size = LARGEST_SHARED_BLOCK_SIZE;
    }
    if (block_size < rounded) {
        block_size = rounded;
    }
    struct arena_block *block = malloc(sizeof *block + block_size);
    if (block == NULL) {
        return NULL;
    }
    block->older = arena->blocks;
    block->size = block_size;
    arena->blocks = block;
    if (block_size - rounded > arena->room) {
        arena->next = block->bytes + rounded;
        arena->room = block_size - rounded;
    }
    return block->bytes;
}

void *arena_calloc(struct arena *arena, size_t count, size_t size) {
    size_t total = 0;
    void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : arena_alloc(arena, total);
    return memory == NULL ? NULL : memset(memory, 0, total);
}

span arena_copy(struct arena *arena, span text) {
    char *copy = arena_alloc(arena, text.length + 1);
    if (copy == NULL) {
        return (span){0};
    }
    if (text.length > 0) {
        memcpy(copy, text.data, text.length);
    }
    copy[text.length] = '\0';
    return (span){copy, text.length};
}

size_t arena_grown_bytes(const struct arena *arena) {
    size_t bytes = 0;
    for (const struct arena_block *block = arena->blocks; block != NULL; block = block->older) {
        bytes += block->size;
    }
    return bytes;
}

void arena_release(struct arena *arena) {
    for (struct arena_block *block = arena->blocks; block != NULL;) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
    *arena = (struct arena){0};
}
