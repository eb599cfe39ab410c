/* Things in the order of their times: a binary heap. A zeroed agenda is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct appointment {
    int64_t time_us;
    void *subject;
};

struct agenda {
    struct appointment *items; /* the first is the earliest */
    size_t count;
    size_t capacity;
};

void agenda_add(struct agenda *agenda, int64_t time_us, void *subject);

/* Removes the earliest. The agenda is not empty. */
struct appointment agenda_take(struct agenda *agenda);

static inline int64_t agenda_next_us(const struct agenda *agenda) {
    return agenda->count > 0 ? agenda->items[0].time_us : INT64_MAX;
}

void agenda_free(struct agenda *agenda);
