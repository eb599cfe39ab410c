/* The readiness back end, for kernels and sandboxes without io_uring. */
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "io/backend.h"

enum { EVENTS_PER_TURN = 256 };

struct poller {
    int descriptor;
    struct epoll_event events[EVENTS_PER_TURN];
};

static bool poller_open(struct loop *loop) {
    struct poller *poller = malloc(sizeof *poller);
    if (poller == NULL) {
        return false;
    }
    poller->descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (poller->descriptor < 0) {
        free(poller);
        return false;
    }
    loop->backend_state = poller;
    return true;
}

static void poller_close(struct loop *loop) {
    struct poller *poller = loop->backend_state;
    close(poller->descriptor);
    free(poller);
}

static int milliseconds_rounded_up(int64_t wait_ns) {
    if (wait_ns / MILLISECOND_NS >= INT_MAX) {
        return INT_MAX;
    }
    return (int)((wait_ns + MILLISECOND_NS - 1) / MILLISECOND_NS);
}

static void poller_wait(struct loop *loop, int64_t longest_ns) {
    struct poller *poller = loop->backend_state;
    const int count = epoll_wait(poller->descriptor, poller->events, EVENTS_PER_TURN,
                                 milliseconds_rounded_up(longest_ns));
    loop->now = clock_now();
    for (int i = 0; i < count; i++) {
        struct watch *watch = poller->events[i].data.ptr;
        if (!watch->closing) {
            watch->events->on_ready(watch, poller->events[i].events);
        }
        loop_catch_up(loop);
    }
}

static uint32_t epoll_flags(unsigned wanted) {
    const uint32_t writable = wanted & WANT_WRITABLE ? EPOLLOUT : 0;
    if (wanted & (WANT_READABLE | WANT_BYTES)) {
        return EPOLLIN | writable;
    }
    /* A hang-up stays true, so it is reported by edge. Sends go on until the socket is full. */
    return wanted & WANT_HANGUP ? EPOLLRDHUP | EPOLLET | writable : writable;
}

static void poller_update(struct watch *watch) {
    const struct poller *poller = watch->loop->backend_state;
    if (watch->wanted == watch->armed) {
        return;
    }
    struct epoll_event event = {.events = epoll_flags(watch->wanted), .data.ptr = watch};
    const int change = watch->armed == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    const int operation = watch->wanted == 0 ? EPOLL_CTL_DEL : change;
    /* Adding fails only when the kernel is out of memory; the owner's timeout then ends it. */
    if (epoll_ctl(poller->descriptor, operation, watch->descriptor, &event) == 0 ||
        watch->wanted == 0) {
        watch->armed = watch->wanted;
    }
}

const struct backend epoll_backend = {
    .name = "epoll",
    .open = poller_open,
    .close = poller_close,
    .wait = poller_wait,
    .update = poller_update,
};
