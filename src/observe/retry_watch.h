/*
 * Remembers when refused clients were told to return, to see whether they wait. It follows a fixed
 * number at once, and so a sample of them when there are more. Any thread may use it, since a retry
 * often comes on another connection.
 */
#pragma once

#include <stdalign.h>
#include <stddef.h>

#include "base/clock.h"
#include "base/lock.h"

enum { RETRY_SETS = 1024, RETRY_WAYS = 4 };

/* All that a request of a client who is not followed reads: one cache line, with no lock. */
struct retry_set {
    alignas(64) _Atomic uint64_t clients[RETRY_WAYS]; /* 0 is free */
    _Atomic int64_t vacancy_ns;                       /* from then on a newcomer finds room */
    struct lock lock;                                 /* guards all writing, and the waits */
};

struct retry_wait {
    int64_t due_ns;
    int64_t kept_until_ns;
};

/* Zeroed, it follows nobody. */
struct retry_watch {
    struct retry_set sets[RETRY_SETS];
    struct retry_wait waits[RETRY_SETS][RETRY_WAYS];
};

enum retry { RETRY_NONE, RETRY_EARLY, RETRY_PUNCTUAL };

enum retry retry_watch_update(struct retry_watch *watch, uint64_t client, int64_t wait_ns,
                              int64_t now_ns);

/*
 * Notes a request, and says whether it is the first after a refusal. `client` is a hash under a
 * secret. `wait_ns` is what this request is told to wait in turn, or 0.
 */
static inline enum retry retry_watch_note(struct retry_watch *watch, uint64_t client,
                                          int64_t wait_ns, int64_t now_ns) {
    struct retry_set *set = &watch->sets[client % RETRY_SETS];
    bool matters =
        wait_ns > 0 && now_ns >= atomic_load_explicit(&set->vacancy_ns, memory_order_relaxed);
    for (size_t i = 0; i < RETRY_WAYS; i++) {
        matters |= atomic_load_explicit(&set->clients[i], memory_order_relaxed) == client;
    }
    return matters ? retry_watch_update(watch, client, wait_ns, now_ns) : RETRY_NONE;
}
