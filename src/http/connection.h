/* A client's connection, as the server and the protocols share it. Handlers never see it. */
#pragma once

#include "http/h1_wire.h"
#include "http/server.h"

struct connection;

/* A connection's protocol is whichever of these its socket's events are part of. */
struct protocol {
    struct socket_events events;
    bool (*is_idle)(const struct connection *connection);
    void (*drain)(struct connection *connection);
    /* Fails its streams and closes it. */
    void (*abort)(struct connection *connection);
};

struct h1_session {
    struct h1_wire wire;
    struct request *request;
    uint32_t discarded_length;
    bool served_before : 1;
    bool head_started : 1;
    bool is_http10 : 1;
    bool keep_alive : 1;
    bool owes_continue : 1;
    bool body_wanted : 1;
    bool probed : 1; /* the response's first byte has been sent ahead */
};

struct connection {
    struct socket socket;
    struct link link;
    struct http_server *server;
    const struct entrance *entrance;
    struct address peer;
    union {
        struct h1_session h1;
        struct h2_session *h2;
        void *guest; /* of an entrance's on_connection */
    };
};

static inline struct connection *connection_of(struct socket *socket) {
    return OWNER_OF(socket, struct connection, socket);
}

static inline void connection_dispatch(const struct connection *connection,
                                       struct request *request) {
    const struct entrance_handlers *own = &connection->entrance->handlers;
    (own->on_request != NULL ? own->on_request : connection->server->on_request)(connection->server,
                                                                                 request);
}

/* A socket's on_closed. */
void connection_free(struct socket *socket);

/* Turns TLS on if the entrance has it, and starts HTTP. */
void connection_start(struct connection *connection);

/* The starts of the protocols. HTTP/1 moves on to HTTP/2 when it sees that preface. */
void proxy_protocol_start(struct connection *connection);
void h1_start(struct connection *connection);
MUST_USE bool h2_start(struct connection *connection);
void h2_shared_free(struct h2_shared *shared);

/* How long a draining server still waits for an idle client's next request. Closing at once would
 * fail requests that are already on their way. */
#define DRAIN_GRACE_NS (500 * MILLISECOND_NS)

/* A request with an empty head, or NULL when memory has run out. */
struct request *request_new(struct connection *connection);

/* Frees the request once no callback is running. */
void request_retire(struct http_server *server, struct request *request);

/* The value of the Date field. */
span server_date(struct http_server *server);
