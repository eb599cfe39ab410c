#include "io/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { BACKLOG = 4096, ACCEPTS_PER_TURN = 32 };

#define REST_NS (20 * MILLISECOND_NS)

static void set_option(int descriptor, int level, int name, int value) {
    setsockopt(descriptor, level, name, &value, sizeof value);
}

/* Returns the descriptor, or a negated errno. */
static int bind_one(struct socket_address *address, bool ipv6_only, bool shared) {
    union kernel_address kernel;
    socklen_t size = socket_address_to_kernel(address, &kernel);
    const int descriptor =
        socket(kernel.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return -errno;
    }
    set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, true);
    set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, shared);
    set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, true);
    if (kernel.any.sa_family == AF_INET6) {
        set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, ipv6_only);
    }
    if (bind(descriptor, &kernel.any, size) != 0 || listen(descriptor, BACKLOG) != 0 ||
        getsockname(descriptor, &kernel.any, &size) != 0) {
        const int error = errno;
        close(descriptor);
        return -error;
    }
    address->port = socket_address_from_kernel(&kernel.any).port;
    return descriptor;
}

static int close_all(const int *descriptors, size_t count, int error) {
    for (size_t i = 0; i < count; i++) {
        close(descriptors[i]);
    }
    return error;
}

int listener_share(int inherited, int *descriptors, size_t count) {
    fcntl(inherited, F_SETFL, O_NONBLOCK);
    set_option(inherited, IPPROTO_TCP, TCP_NODELAY, true);
    for (size_t i = 0; i < count; i++) {
        descriptors[i] = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
        if (descriptors[i] < 0) {
            return close_all(descriptors, i, errno);
        }
    }
    return 0;
}

int listener_bind(struct socket_address *address, bool ipv6_only, int *descriptors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        /* The first binds alone and shares only afterwards. Otherwise a second gateway could join
         * this port unnoticed, and every limit would double. */
        const int descriptor = bind_one(address, ipv6_only, i > 0);
        if (descriptor < 0) {
            return close_all(descriptors, i, -descriptor);
        }
        set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, true);
        descriptors[i] = descriptor;
    }
    return 0;
}

/* Returns 0, or the errno that stopped it. */
static int accept_some(struct listener *listener, int most) {
    for (int i = 0; i < most; i++) {
        union kernel_address kernel = {0};
        socklen_t size = sizeof kernel;
        const int descriptor =
            accept4(listener->watch.descriptor, &kernel.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor >= 0) {
            const struct socket_address peer = socket_address_from_kernel(&kernel.any);
            listener->on_accept(listener, descriptor, &peer.ip);
        } else if (errno != ECONNABORTED) {
            return errno;
        }
    }
    return 0;
}

static void on_ready(struct watch *watch, unsigned ready) {
    (void)ready;
    struct listener *listener = OWNER_OF(watch, struct listener, watch);
    const int error = accept_some(listener, ACCEPTS_PER_TURN);
    if (error == EMFILE && listener->on_shortage != NULL) {
        listener->on_shortage(listener);
    }
    if (error != 0 && error != EAGAIN) {
        watch_want(watch, 0);
        loop_set_timer(watch->loop, &listener->rest, REST_NS);
    }
}

static void on_rested(struct timer *timer) {
    watch_want(&OWNER_OF(timer, struct listener, rest)->watch, WANT_READABLE);
}

void listener_open(struct listener *listener, struct loop *loop, int descriptor) {
    static const struct watch_events events = {.on_ready = on_ready};
    listener->rest = (struct timer){.on_due = on_rested};
    watch_open(&listener->watch, loop, descriptor, &events, WANT_READABLE);
}

void listener_close(struct listener *listener) {
    if (!listener->watch.closing) {
        accept_some(listener, BACKLOG);
        loop_cancel_timer(listener->watch.loop, &listener->rest);
        watch_close(&listener->watch);
    }
}
