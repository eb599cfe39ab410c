/* The last five minutes of entries, packed, so that they can be let out in order. */
#pragma once

#include "limit/rate.h"
#include "replay/log/entry.h"

#define WINDOW_US (300 * SECOND_US)

enum { WINDOW_SLOTS = 512 };

/* The entries of one second. */
struct window_slot {
    struct window_chunk *first;
    struct window_chunk *last;
    const struct entry_facts *latest; /* the one added last */
    size_t count;
    bool unsorted;
};

typedef void entry_visitor(void *context, const struct log_entry *entry);

/* Zero it but for the visitor and its context. */
struct window {
    entry_visitor *visit;
    void *context;
    int64_t first_second; /* all before it have been let out */
    size_t count;
    size_t bytes;
    struct window_slot slots[WINDOW_SLOTS];
};

/* Its second is from `first_second` on, and fewer than WINDOW_SLOTS after it. */
void window_add(struct window *window, const struct log_entry *entry);

/* Visits the entries of every second before this one: by time, then file, then line. */
void window_release(struct window *window, int64_t second);

/* Drops the entries unvisited. */
void window_clear(struct window *window);
