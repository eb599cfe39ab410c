#include "observe/retry_watch.h"

#include "base/macros.h"

/* Clients' timers are a little coarse. */
#define TOLERANCE_NS (10 * MILLISECOND_NS)

/* A client keeps its place for this long after it was due, but never for a long wait's whole. */
#define PATIENCE_NS (60 * SECOND_NS)
#define KEPT_MAX_NS (600 * SECOND_NS)

static size_t most_vacant(const struct retry_wait waits[static RETRY_WAYS]) {
    size_t way = 0;
    for (size_t i = 1; i < RETRY_WAYS; i++) {
        way = waits[i].kept_until_ns < waits[way].kept_until_ns ? i : way;
    }
    return way;
}

OUT_OF_LINE enum retry retry_watch_update(struct retry_watch *watch, uint64_t client,
                                          int64_t wait_ns, int64_t now_ns) {
    struct retry_set *set = &watch->sets[client % RETRY_SETS];
    struct retry_wait *waits = watch->waits[client % RETRY_SETS];
    enum retry retry = RETRY_NONE;
    lock_acquire(&set->lock);
    size_t way = most_vacant(waits);
    for (size_t i = 0; i < RETRY_WAYS; i++) {
        if (atomic_load_explicit(&set->clients[i], memory_order_relaxed) == client) {
            way = i;
            retry = now_ns + TOLERANCE_NS < waits[i].due_ns ? RETRY_EARLY : RETRY_PUNCTUAL;
        }
    }
    if (retry != RETRY_NONE || (wait_ns > 0 && waits[way].kept_until_ns <= now_ns)) {
        const int64_t kept_ns = wait_ns < KEPT_MAX_NS ? wait_ns + PATIENCE_NS : KEPT_MAX_NS;
        waits[way] = wait_ns > 0 ? (struct retry_wait){now_ns + wait_ns, now_ns + kept_ns}
                                 : (struct retry_wait){0};
        atomic_store_explicit(&set->clients[way], wait_ns > 0 ? client : 0, memory_order_relaxed);
        atomic_store_explicit(&set->vacancy_ns, waits[most_vacant(waits)].kept_until_ns,
                              memory_order_relaxed);
    }
    lock_release(&set->lock);
    return retry;
}
