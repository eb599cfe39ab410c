/* How another thread wakes a loop. Rings that come close together are heard as one. */
#pragma once

#include "io/watch.h"

struct bell {
    int descriptor;
    struct watch watch;
    void (*on_ring)(struct bell *bell);
};

/* From now until bell_destroy any thread may ring. Both fail with errno set. */
MUST_USE bool bell_init(struct bell *bell, void (*on_ring)(struct bell *bell));
MUST_USE bool bell_listen(struct bell *bell, struct loop *loop);

void bell_ring(const struct bell *bell);

static inline void bell_stop_listening(struct bell *bell) {
    watch_close(&bell->watch);
}

void bell_destroy(struct bell *bell);
