/* A socket's life: opening, the end of each turn, and closing. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "io/socket_private.h"
#include "io/tls.h"

#define LINGER_NS (5 * SECOND_NS)

static struct socket *socket_of(struct watch *watch) {
    return OWNER_OF(watch, struct socket, watch);
}

static void finish_connecting(struct socket *socket) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket->watch.descriptor, SOL_SOCKET, SO_ERROR, &error, &size);
    socket->phase = SOCKET_OPEN;
    if (error != 0) {
        socket_end_input(socket, error);
        socket_fail_output(socket);
    } else if (socket->tls != NULL) {
        tls_begin(socket->tls);
    } else if (socket->events->on_connected != NULL) {
        socket->events->on_connected(socket);
    }
    watch_unsettle(&socket->watch);
}

static void on_ready(struct watch *watch, unsigned ready) {
    struct socket *socket = socket_of(watch);
    if (socket->phase == SOCKET_CONNECTING) {
        finish_connecting(socket);
        return;
    }
    if (ready & (POLLOUT | POLLERR | POLLHUP)) {
        watch_unsettle(watch);
    }
    if (ready & ~(unsigned)POLLOUT) {
        socket_input_ready(socket, ready);
    }
}

static void follow_flush(struct socket *socket) {
    if (socket_is_open(socket)) {
        if (socket->congested) {
            socket->congested = false;
            if (socket->events->on_drained != NULL) {
                socket->events->on_drained(socket);
            }
        }
    } else if (!socket->linger_wanted || socket->input_ended || socket->output_failed) {
        socket_close(socket);
    } else if (socket->phase == SOCKET_FINISHING) {
        socket->phase = SOCKET_LINGERING;
        shutdown(socket->watch.descriptor, SHUT_WR);
        loop_set_timer(socket->watch.loop, &socket->timer, LINGER_NS);
    }
}

static void on_settle(struct watch *watch) {
    struct socket *socket = socket_of(watch);
    if (socket->phase == SOCKET_CONNECTING) {
        return;
    }
    socket_settle_input(socket);
    if (!watch->closing) {
        socket_flush(socket);
        if (socket_is_flushed(socket)) {
            follow_flush(socket);
        }
    }
    if (!watch->closing) {
        const bool blocked = socket->sending != NULL && !watch->sending;
        watch->wanted = (uint8_t)(socket_input_interest(socket) | (blocked ? WANT_WRITABLE : 0));
    }
}

static void on_closed(struct watch *watch) {
    struct socket *socket = socket_of(watch);
    buffer_release(socket_buffers(socket), &socket->unused_input);
    buffer_release(socket_buffers(socket), &socket->output);
    buffer_release(socket_buffers(socket), &socket->sending);
    tls_free(socket->tls);
    socket->events->on_closed(socket);
}

static void on_due(struct timer *timer) {
    struct socket *socket = OWNER_OF(timer, struct socket, timer);
    if (socket_is_open(socket)) {
        socket->events->on_timeout(socket);
    } else if (socket->phase != SOCKET_FINISHING) {
        socket_close(socket);
    } else if (!socket_wait_for_slow_reader(socket, socket->finish_wait_ns)) {
        socket_reset(socket);
    }
}

void socket_adopt(struct socket *socket, struct loop *loop, int descriptor,
                  const struct socket_events *events) {
    static const struct watch_events watch_events = {on_ready, on_settle, on_closed};
    *socket = (struct socket){.events = events, .timer.on_due = on_due, .phase = SOCKET_OPEN};
    watch_open(&socket->watch, loop, descriptor, &watch_events, WANT_BYTES);
}

/* A kernel without IPv6 has no socket for such an address. One of the other family then fails to
 * connect, as to any address out of reach, and the caller goes on to its next. */
static int open_descriptor(int family) {
    const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    const int descriptor = socket(family, type, 0);
    return descriptor < 0 && errno == EAFNOSUPPORT ? socket(AF_INET, type, 0) : descriptor;
}

int socket_connect(struct socket *connection, struct loop *loop,
                   const struct socket_address *address, const struct socket_events *events) {
    union kernel_address kernel;
    const socklen_t size = socket_address_to_kernel(address, &kernel);
    const int descriptor = open_descriptor(kernel.any.sa_family);
    if (descriptor < 0) {
        return errno;
    }
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    socket_adopt(connection, loop, descriptor, events);
    if (connect(descriptor, &kernel.any, size) == 0 || errno == EINPROGRESS) {
        connection->phase = SOCKET_CONNECTING;
        watch_want(&connection->watch, WANT_WRITABLE);
    } else {
        socket_end_input(connection, errno);
        socket_fail_output(connection);
    }
    return 0;
}

void socket_use_tls(struct socket *socket, struct tls *tls) {
    socket->tls = tls;
    tls_attach(tls, socket_buffers(socket));
}

void socket_finish(struct socket *socket, int64_t wait_ns, bool linger) {
    if (socket->phase == SOCKET_CONNECTING) {
        socket_close(socket);
    } else if (socket->phase == SOCKET_OPEN) {
        socket_set_timeout(socket, wait_ns);
        socket->phase = SOCKET_FINISHING;
        socket->linger_wanted = linger;
        socket->finish_wait_ns = wait_ns;
        watch_unsettle(&socket->watch);
    }
}

void socket_close(struct socket *socket) {
    socket->phase = SOCKET_CLOSED;
    link_remove(&socket->offer_again.link);
    loop_cancel_timer(socket->watch.loop, &socket->timer);
    watch_close(&socket->watch);
}

void socket_reset(struct socket *socket) {
    if (socket->phase != SOCKET_CLOSED) {
        const struct linger abortive = {.l_onoff = 1, .l_linger = 0};
        setsockopt(socket->watch.descriptor, SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
        socket_close(socket);
    }
}
