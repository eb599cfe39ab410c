/* One Redis server, as one thread sees it: a pipelined connection that is opened at the first call
 * and kept open from then on. While it cannot be, calls fail at once. */
#pragma once

#include <openssl/types.h>

#include "io/resolver.h"
#include "resp/value.h"

enum { RESP_HOST_MAX = 255, RESP_FAILURE_MAX = 400 };

/* Embedded in its owner, who keeps it and its arguments until on_done. */
struct resp_call {
    const span *arguments;
    size_t count;
    int64_t send_by_ns; /* it fails unsent if the connection is not ready by then */
    bool asking;        /* ASKING goes before it */

    /* Fires once, never from inside resp_server_send. The reply is lent; NULL is a failure. */
    void (*on_done)(struct resp_call *call, const struct resp_value *reply);
    const char *failure; /* lent too; it names the server */
    bool may_have_run;

    struct link link;
    bool asking_unanswered;
};

enum resp_role { RESP_PRIMARY, RESP_CLUSTER_NODE, RESP_SENTINEL };

/* It must outlive the servers that use it. */
struct resp_access {
    enum resp_role role; /* what the server must turn out to be */
    span username;       /* both may be empty */
    span password;
    unsigned database;
    SSL_CTX *tls; /* or NULL */
    int64_t
        patience_ns; /* a connection that is silent this long, with a call unanswered, is lost */
};

enum resp_server_state { SERVER_UNUSED, SERVER_CONNECTING, SERVER_READY, SERVER_DOWN };

struct resp_server {
    char host[RESP_HOST_MAX + 1];
    uint16_t port;
    enum resp_server_state state;
    bool misconfigured; /* it refused the access, or is another kind of server */
    char failure[RESP_FAILURE_MAX];

    /* The rest is its own. */
    struct loop *loop;
    struct resolver *resolver;
    const struct resp_access *access;
    struct resp_connection *connection;
    struct lookup lookup;
    size_t next_address;
    struct link unsent;
    struct link unanswered;
    struct task refusal;
    struct timer retry;
};

/* NULL when memory has run out, or the host is too long. */
struct resp_server *resp_server_new(struct loop *loop, struct resolver *resolver,
                                    const struct resp_access *access, span host, uint16_t port);

/* Fails its calls. Not from inside the on_done of one of them. */
void resp_server_free(struct resp_server *server);

/* Connects, unless that is done or under way. */
void resp_server_wake(struct resp_server *server);

void resp_server_send(struct resp_server *server, struct resp_call *call);

/* Drops the connection, failing what is unanswered, and looks the host up again. */
void resp_server_reconnect(struct resp_server *server, const char *why);

static inline bool resp_server_is(const struct resp_server *server, span host, uint16_t port) {
    return server->port == port && span_equal_folded(span_of(server->host), host);
}

static inline bool resp_server_is_idle(const struct resp_server *server) {
    return list_is_empty(&server->unsent) && list_is_empty(&server->unanswered);
}
