/* JavaScript knows native objects by number. Each number is looked up before use, so a wrong or
 * stale one is an exception, never a wild pointer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HANDLES_MAX = 1 << 24 };

enum handle_kind { HANDLE_FREE, HANDLE_LIMIT, HANDLE_CLAIM, HANDLE_COMMAND, HANDLE_OFFICE };

struct handle {
    void *object;
    enum handle_kind kind;
    uint32_t next_free;
};

/* Zeroed, it is empty. Numbers run from 1 to `count`. */
struct handles {
    struct handle *all;
    uint32_t count;
    uint32_t capacity;
    uint32_t first_free;
};

/* Returns 0 when memory or numbers have run out. */
uint32_t handles_add(struct handles *handles, enum handle_kind kind, void *object);

void handles_remove(struct handles *handles, uint32_t number);

/* NULL unless the number is one of that kind. */
static inline void *handles_find(const struct handles *handles, uint32_t number,
                                 enum handle_kind kind) {
    const uint32_t index = number - 1;
    return index < handles->count && handles->all[index].kind == kind ? handles->all[index].object
                                                                      : NULL;
}
