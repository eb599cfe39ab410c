#include "resp/server.h"

#include <errno.h>
#include <stdio.h>

#include "io/tls.h"
#include "resp/greeting.h"

enum { REPLY_MAX = 64 * 1024 * 1024 };

#define RETRY_NS (100 * MILLISECOND_NS)
/* So that a dead connection is found before a call needs it. */
#define IDLE_PING_NS (5 * SECOND_NS)

/* Apart from the server, because a socket takes until the end of the turn to close. */
struct resp_connection {
    struct socket socket;
    struct resp_server *server;
    bool connected;
    enum greeting_step greeting;
    struct resp_call ping;
};

static struct resp_server *server_of(struct socket *socket) {
    return OWNER_OF(socket, struct resp_connection, socket)->server;
}

static struct resp_call *call_of(struct link *link) {
    return OWNER_OF(link, struct resp_call, link);
}

static void describe(struct resp_server *server, span why) {
    const bool ipv6 = strchr(server->host, ':') != NULL;
    snprintf(server->failure, sizeof server->failure, "%s%s%s:%u: %.*s", ipv6 ? "[" : "",
             server->host, ipv6 ? "]" : "", server->port, SPAN_ARGS(why));
}

/* Calls that their on_done adds to the list stay in it. */
static void fail_calls(const struct resp_server *server, struct link *calls, bool may_have_run) {
    struct link failed;
    list_init(&failed);
    while (!list_is_empty(calls)) {
        list_append(&failed, list_take_first(calls));
    }
    while (!list_is_empty(&failed)) {
        struct resp_call *call = call_of(list_take_first(&failed));
        call->failure = server->failure;
        call->may_have_run = may_have_run;
        call->on_done(call, NULL);
    }
}

static void disconnect(struct resp_server *server) {
    if (server->connection != NULL) {
        socket_close(&server->connection->socket);
        server->connection = NULL;
    }
    lookup_cancel(&server->lookup);
}

static void go_down(struct resp_server *server, span why) {
    describe(server, why);
    disconnect(server);
    server->state = SERVER_DOWN;
    loop_set_timer(server->loop, &server->retry, RETRY_NS);
    fail_calls(server, &server->unanswered, true);
    fail_calls(server, &server->unsent, false);
}

void resp_server_reconnect(struct resp_server *server, const char *why) {
    if (server->state == SERVER_READY) {
        describe(server, span_of(why));
        disconnect(server);
        server->state = SERVER_UNUSED;
        loop_set_timer(server->loop, &server->retry, RETRY_NS);
        fail_calls(server, &server->unanswered, true);
    }
}

static void transmit(struct resp_server *server, struct resp_call *call) {
    struct socket *socket = &server->connection->socket;
    if (list_is_empty(&server->unanswered)) {
        socket_set_timeout(socket, server->access->patience_ns);
    }
    call->asking_unanswered = call->asking;
    if (call->asking) {
        resp_write_command(socket, &SPAN("ASKING"), 1);
    }
    resp_write_command(socket, call->arguments, call->count);
    list_append(&server->unanswered, &call->link);
}

static void become_ready(struct resp_server *server) {
    struct link late;
    list_init(&late);
    server->state = SERVER_READY;
    server->misconfigured = false;
    while (!list_is_empty(&server->unsent)) {
        struct resp_call *call = call_of(list_take_first(&server->unsent));
        if (server->loop->now.monotonic_ns < call->send_by_ns) {
            transmit(server, call);
        } else {
            list_append(&late, &call->link);
        }
    }
    describe(server, SPAN("it was slow to connect"));
    fail_calls(server, &late, false);
}

static void take_greeting(struct resp_server *server, const struct resp_value *reply) {
    char buffer[RESP_FAILURE_MAX];
    struct text why = text_over(buffer, sizeof buffer);
    enum greeting_step *step = &server->connection->greeting;
    const enum greeting_result result = greeting_read(server->access, step, *reply, &why);
    if (result != GREETING_FINE) {
        server->misconfigured = result == GREETING_MISCONFIGURED;
        go_down(server, text_span(&why));
    } else if (*step == GREETING_OVER) {
        become_ready(server);
    }
}

static void take_reply(struct resp_server *server, const struct resp_value *reply) {
    if (server->state != SERVER_READY) {
        take_greeting(server, reply);
    } else if (list_is_empty(&server->unanswered)) {
        go_down(server, SPAN("it sent a reply that nothing asked for"));
    } else if (call_of(server->unanswered.next)->asking_unanswered) {
        call_of(server->unanswered.next)->asking_unanswered = false;
    } else {
        struct resp_call *call = call_of(list_take_first(&server->unanswered));
        call->on_done(call, reply);
    }
}

static size_t on_data(struct socket *socket, span bytes) {
    struct resp_server *server = server_of(socket);
    span rest = bytes;
    enum resp_result result = RESP_READ;
    while (result == RESP_READ && socket_is_open(socket)) {
        struct resp_value reply;
        result = resp_read(&rest, &reply);
        if (result == RESP_READ) {
            take_reply(server, &reply);
        } else if (result == RESP_MALFORMED || rest.length > REPLY_MAX) {
            go_down(server, SPAN("its reply is malformed"));
        }
    }
    if (server->state == SERVER_READY && rest.length < bytes.length) {
        socket_set_timeout(socket, list_is_empty(&server->unanswered)
                                       ? IDLE_PING_NS
                                       : server->access->patience_ns);
    }
    return bytes.length - rest.length;
}

static void connect_next(struct resp_server *server);

static void lose(struct socket *socket, const char *why) {
    struct resp_server *server = server_of(socket);
    if (!server->connection->connected && server->next_address < server->lookup.count) {
        disconnect(server);
        connect_next(server);
    } else {
        go_down(server, span_of(why));
    }
}

static void on_end(struct socket *socket, int error) {
    struct resp_server *server = server_of(socket);
    const char *tls = socket->tls != NULL ? tls_failure(socket->tls) : NULL;
    const bool unheard = server->connection->connected && socket->tls == NULL;
    const char *why = error != 0 ? strerror(error) : "it closed the connection";
    if (server->state == SERVER_READY) {
        resp_server_reconnect(server, why);
    } else if (tls != NULL) {
        go_down(server, span_of(tls));
    } else {
        lose(socket,
             unheard ? "it closed the connection at once; if it uses TLS, write rediss://" : why);
    }
}

static void ignore_pong(struct resp_call *call, const struct resp_value *reply) {
    (void)call;
    (void)reply;
}

static void on_timeout(struct socket *socket) {
    static const span ping = SPAN_INIT("PING");
    struct resp_server *server = server_of(socket);
    if (server->state != SERVER_READY || !list_is_empty(&server->unanswered)) {
        lose(socket, "it does not answer");
        return;
    }
    server->connection->ping =
        (struct resp_call){.arguments = &ping, .count = 1, .on_done = ignore_pong};
    transmit(server, &server->connection->ping);
}

static void on_connected(struct socket *socket) {
    server_of(socket)->connection->connected = true;
}

static void on_closed(struct socket *socket) {
    free(OWNER_OF(socket, struct resp_connection, socket));
}

static int open_connection(struct resp_server *server, const struct socket_address *address) {
    static const struct socket_events events = {.on_connected = on_connected,
                                                .on_data = on_data,
                                                .on_end = on_end,
                                                .on_timeout = on_timeout,
                                                .on_closed = on_closed};
    const struct resp_access *access = server->access;
    struct resp_connection *connection = calloc(1, sizeof *connection);
    struct tls *tls = access->tls != NULL ? tls_new_client(access->tls, server->host) : NULL;
    const int error = connection == NULL || (access->tls != NULL && tls == NULL)
                          ? ENOMEM
                          : socket_connect(&connection->socket, server->loop, address, &events);
    if (error != 0) {
        tls_free(tls);
        free(connection);
        return error;
    }
    if (tls != NULL) {
        socket_use_tls(&connection->socket, tls);
    }
    server->connection = connection;
    connection->server = server;
    connection->greeting = greeting_send(&connection->socket, access);
    socket_set_timeout(&connection->socket, access->patience_ns);
    return 0;
}

static void connect_next(struct resp_server *server) {
    int error = EHOSTUNREACH;
    while (error != 0 && server->next_address < server->lookup.count) {
        const struct address *ip = &server->lookup.addresses[server->next_address++];
        error = open_connection(server, &(struct socket_address){*ip, server->port});
    }
    if (error != 0) {
        go_down(server, span_of(strerror(error)));
    }
}

static void on_looked_up(struct lookup *lookup) {
    struct resp_server *server = OWNER_OF(lookup, struct resp_server, lookup);
    server->next_address = 0;
    if (lookup->failure != NULL) {
        go_down(server, span_of(lookup->failure));
    } else {
        connect_next(server);
    }
}

static void look_up(struct resp_server *server) {
    loop_cancel_timer(server->loop, &server->retry);
    server->lookup = (struct lookup){.on_done = on_looked_up};
    lookup_start(&server->lookup, server->resolver, server->host);
}

void resp_server_wake(struct resp_server *server) {
    if (server->state == SERVER_UNUSED) {
        server->state = SERVER_CONNECTING;
        look_up(server);
    }
}

/* A server that is down stays so until a greeting succeeds, so that nothing waits for it. */
static void on_retry(struct timer *timer) {
    struct resp_server *server = OWNER_OF(timer, struct resp_server, retry);
    server->state = server->state == SERVER_UNUSED ? SERVER_CONNECTING : server->state;
    look_up(server);
}

static void on_refusal(struct task *task) {
    struct resp_server *server = OWNER_OF(task, struct resp_server, refusal);
    if (server->state == SERVER_DOWN) {
        fail_calls(server, &server->unsent, false);
    }
}

void resp_server_send(struct resp_server *server, struct resp_call *call) {
    if (server->state == SERVER_READY) {
        transmit(server, call);
        return;
    }
    list_append(&server->unsent, &call->link);
    loop_defer(server->loop, &server->refusal);
    resp_server_wake(server);
}

struct resp_server *resp_server_new(struct loop *loop, struct resolver *resolver,
                                    const struct resp_access *access, span host, uint16_t port) {
    struct resp_server *server = host.length <= RESP_HOST_MAX ? calloc(1, sizeof *server) : NULL;
    if (server != NULL) {
        memcpy(server->host, host.data, host.length);
        server->port = port;
        server->loop = loop;
        server->resolver = resolver;
        server->access = access;
        server->refusal.run = on_refusal;
        server->retry.on_due = on_retry;
        list_init(&server->unsent);
        list_init(&server->unanswered);
    }
    return server;
}

void resp_server_free(struct resp_server *server) {
    if (server != NULL) {
        go_down(server, SPAN("it is no longer in use"));
        loop_cancel_timer(server->loop, &server->retry);
        link_remove(&server->refusal.link);
        free(server);
    }
}
