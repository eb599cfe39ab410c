/* What the three parts of a socket share: its life, its input and its output. */
#pragma once

#include "io/backend.h"
#include "io/socket.h"

static inline struct buffer_pool *socket_buffers(const struct socket *socket) {
    return &socket->watch.loop->buffers;
}

void socket_input_ready(struct socket *socket, unsigned ready);
void socket_end_input(struct socket *socket, int error);
void socket_settle_input(struct socket *socket);
unsigned socket_input_interest(const struct socket *socket);

void socket_flush(struct socket *socket);
void socket_fail_output(struct socket *socket);
bool socket_is_flushed(const struct socket *socket);
