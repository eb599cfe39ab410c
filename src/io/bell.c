#include "io/bell.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool bell_init(struct bell *bell, void (*on_ring)(struct bell *bell)) {
    *bell = (struct bell){eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), .on_ring = on_ring};
    return bell->descriptor >= 0;
}

static void on_ready(struct watch *watch, unsigned ready) {
    (void)ready;
    struct bell *bell = OWNER_OF(watch, struct bell, watch);
    eventfd_t rings = 0;
    eventfd_read(watch->descriptor, &rings);
    bell->on_ring(bell);
}

/* The loop gets a duplicate, so that a late ring never meets a closed descriptor. */
bool bell_listen(struct bell *bell, struct loop *loop) {
    static const struct watch_events events = {.on_ready = on_ready};
    const int duplicate = fcntl(bell->descriptor, F_DUPFD_CLOEXEC, 0);
    if (duplicate >= 0) {
        watch_open(&bell->watch, loop, duplicate, &events, WANT_READABLE);
    }
    return duplicate >= 0;
}

void bell_ring(const struct bell *bell) {
    eventfd_write(bell->descriptor, 1);
}

void bell_destroy(struct bell *bell) {
    close(bell->descriptor);
}
