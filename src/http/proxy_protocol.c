/* A connection's first phase behind a load balancer: waiting for the PROXY header. */
#include "http/connection.h"
#include "http/proxy_header.h"

static size_t on_data(struct socket *socket, span bytes) {
    struct connection *connection = connection_of(socket);
    size_t length = 0;
    const enum proxy_result result = proxy_header_parse(bytes, &length, &connection->peer);
    if (result == PROXY_MALFORMED) {
        socket_close(socket);
    }
    if (result != PROXY_COMPLETE) {
        return 0;
    }
    connection_start(connection);
    if (socket->tls == NULL && socket_is_open(socket) && length < bytes.length) {
        length += socket->events->on_data(socket, span_after(bytes, length));
    }
    return length;
}

static void on_end(struct socket *socket, int error) {
    (void)error;
    socket_close(socket);
}

static bool is_idle(const struct connection *connection) {
    (void)connection;
    return true;
}

static void drain(struct connection *connection) {
    socket_set_timeout(&connection->socket, DRAIN_GRACE_NS);
}

static void abort_connection(struct connection *connection) {
    socket_close(&connection->socket);
}

void proxy_protocol_start(struct connection *connection) {
    static const struct protocol protocol = {
        .events = {.on_data = on_data,
                   .on_end = on_end,
                   .on_timeout = socket_close,
                   .on_closed = connection_free},
        .is_idle = is_idle,
        .drain = drain,
        .abort = abort_connection,
    };
    connection->socket.events = &protocol.events;
}
