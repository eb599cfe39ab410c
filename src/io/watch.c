#include "io/watch.h"

#include <unistd.h>

#include "io/backend.h"

void watch_open(struct watch *watch, struct loop *loop, int descriptor,
                const struct watch_events *events, unsigned wanted) {
    *watch = (struct watch){.loop = loop, .events = events, .descriptor = descriptor};
    loop->open_watches++;
    watch_want(watch, wanted);
}

void watch_want(struct watch *watch, unsigned wanted) {
    if (!watch->closing) {
        watch->wanted = (uint8_t)wanted;
        watch_unsettle(watch);
    }
}

void watch_close(struct watch *watch) {
    watch_want(watch, 0);
    watch->closing = true;
}

void watch_settle(struct watch *watch) {
    if (!watch->closing && watch->events->on_settle != NULL) {
        watch->events->on_settle(watch);
    }
    if (watch->wanted != watch->armed || watch->closing) {
        watch->loop->backend->update(watch);
    }
    if (watch->closing && watch->armed == 0 && !watch->sending && !watch->starved) {
        link_remove(&watch->unsettled);
        close(watch->descriptor);
        watch->loop->open_watches--;
        if (watch->events->on_closed != NULL) {
            watch->events->on_closed(watch);
        }
    }
}
