#include "http/h2_memory.h"

#include <stdalign.h>
#include <stdint.h>
#include <string.h>

enum { SMALLEST_CLASS_SIZE = 64, BLOCKS_KEPT = 1024 };

struct block {
    size_t size;
    size_t size_class; /* H2_MEMORY_CLASSES when it is straight from malloc */
    alignas(max_align_t) char bytes[];
};

static void *allocate(size_t size, void *context) {
    struct h2_memory *memory = context;
    size_t size_class = 0;
    while (size_class < H2_MEMORY_CLASSES && (size_t)SMALLEST_CLASS_SIZE << size_class < size) {
        size_class++;
    }
    struct block *block = size_class < H2_MEMORY_CLASSES
                              ? recycler_take(&memory->classes[size_class])
                              : malloc(sizeof *block + size);
    if (block == NULL) {
        return NULL;
    }
    *block = (struct block){size, size_class};
    return block->bytes;
}

static void release(void *pointer, void *context) {
    struct h2_memory *memory = context;
    if (pointer == NULL) {
        return;
    }
    struct block *block = OWNER_OF(pointer, struct block, bytes);
    if (block->size_class < H2_MEMORY_CLASSES) {
        recycler_give(&memory->classes[block->size_class], block);
    } else {
        free(block);
    }
}

static void *allocate_zeroed(size_t count, size_t size, void *context) {
    void *pointer = allocate(count * size, context);
    return pointer == NULL ? NULL : memset(pointer, 0, count * size);
}

static void *reallocate(void *old, size_t size, void *context) {
    void *pointer = allocate(size, context);
    if (pointer != NULL && old != NULL) {
        const size_t old_size = OWNER_OF(old, struct block, bytes)->size;
        memcpy(pointer, old, old_size < size ? old_size : size);
        release(old, context);
    }
    return pointer;
}

void h2_memory_init(struct h2_memory *memory) {
    memory->allocator = (nghttp2_mem){memory, allocate, release, allocate_zeroed, reallocate};
    for (size_t i = 0; i < H2_MEMORY_CLASSES; i++) {
        memory->classes[i] =
            recycler_of(sizeof(struct block) + ((size_t)SMALLEST_CLASS_SIZE << i), BLOCKS_KEPT);
    }
}

void h2_memory_empty(struct h2_memory *memory) {
    for (size_t i = 0; i < H2_MEMORY_CLASSES; i++) {
        recycler_empty(&memory->classes[i]);
    }
}
