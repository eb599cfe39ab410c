/* One thread's HTTP server: it takes accepted connections and hands out their requests. */
#pragma once

#include <openssl/types.h>

#include "base/address.h"
#include "base/arena.h"
#include "http/stream.h"
#include "io/loop.h"

/* The other end of a connection. */
struct peer {
    struct address address; /* the PROXY protocol's source where that is spoken */
    span certificate_subject;
    bool secure;
};

/* The handler listens to `stream` or closes it before on_request returns. Everything here stays
 * valid until the stream is closed and control is back in the loop. */
struct request {
    struct stream *stream;
    struct head head;
    const struct http_fault *fault; /* if set, the head is partial and this is the answer due */
    span version;                   /* such as "HTTP/1.1" */
    struct peer peer;
    struct arena arena;
    struct request *next_retired;
};

struct connection;
struct http_server;

/* Either may be NULL. */
struct entrance_handlers {
    /* In place of the server's own. */
    void (*on_request)(struct http_server *server, struct request *request);
    /* Starts another protocol than HTTP, as http/connection.h describes; or closes the socket. */
    void (*on_connection)(struct connection *connection);
};

/* How the connections of one listener begin. It must outlive them. */
struct entrance {
    SSL_CTX *tls; /* NULL for plain text */
    bool proxy_protocol;
    struct entrance_handlers handlers;
};

struct http_timeouts {
    int64_t header_ns; /* for a handshake and a whole head */
    int64_t idle_ns;   /* between requests */
    int64_t stall_ns;  /* for a client that does not take what is left for it */
};

struct http_server {
    struct loop *loop;
    struct http_timeouts timeouts;
    size_t most_connections; /* unbounded until it is set */
    void (*on_request)(struct http_server *server, struct request *request);

    /* The rest belongs to the http module. */
    struct link connections;
    size_t connection_count;
    struct recycler requests;
    struct request *retired;
    struct task sweep;
    struct h2_shared *h2;
    bool draining;
    int64_t date_s;
    char date[sizeof "Sun, 06 Nov 1994 08:49:37 GMT"];
};

void http_server_init(struct http_server *server, struct loop *loop, struct http_timeouts timeouts,
                      void (*on_request)(struct http_server *server, struct request *request));

/* Takes over `descriptor`. At most_connections, it or an idle connection is closed; returns false
 * then. */
bool http_server_adopt(struct http_server *server, const struct entrance *entrance, int descriptor,
                       const struct address *peer);

/* Closes a connection that has no request, if one is soon found. */
bool http_server_close_one_idle(struct http_server *server);

/* Lets requests finish, and closes each connection after its last. */
void http_server_drain(struct http_server *server);

/* Fails every open stream and closes every connection. */
void http_server_abort(struct http_server *server);

static inline bool http_server_is_empty(const struct http_server *server) {
    return list_is_empty(&server->connections);
}

/* Once it is empty. */
void http_server_release(struct http_server *server);

/* Sends a whole response, and leaves the stream open. `head` needs only its status and fields. */
void stream_respond(struct stream *stream, struct head *head, span body);
