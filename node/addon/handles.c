#include "handles.h"

#include <stdbool.h>
#include <stdlib.h>

static bool grow(struct handles *handles) {
    const uint32_t capacity = handles->capacity == 0 ? 64 : 2 * handles->capacity;
    struct handle *all =
        capacity <= HANDLES_MAX ? realloc(handles->all, capacity * sizeof *all) : NULL;
    if (all != NULL) {
        handles->all = all;
        handles->capacity = capacity;
    }
    return all != NULL;
}

uint32_t handles_add(struct handles *handles, enum handle_kind kind, void *object) {
    uint32_t number = handles->first_free;
    if (number != 0) {
        handles->first_free = handles->all[number - 1].next_free;
    } else if (handles->count < handles->capacity || grow(handles)) {
        number = ++handles->count;
    } else {
        return 0;
    }
    handles->all[number - 1] = (struct handle){.object = object, .kind = kind};
    return number;
}

void handles_remove(struct handles *handles, uint32_t number) {
    handles->all[number - 1] = (struct handle){.next_free = handles->first_free};
    handles->first_free = number;
}
