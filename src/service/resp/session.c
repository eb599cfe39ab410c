#include "service/resp/session.h"

#include "http/connection.h"
#include "resp/reply.h"
#include "service/desk.h"
#include "service/resp/batch.h"
#include "service/resp/manners.h"

struct session {
    struct connection *connection;
    struct resp_client client;
    struct batch *batch; /* being filled, or waiting for the store */
    int64_t leave_by_ns; /* while the server drains */
};

static struct session *session_of(struct socket *socket) {
    return connection_of(socket)->guest;
}

static void drop_batch(struct session *session, enum charge_end how) {
    if (session->batch != NULL) {
        batch_free(session->batch, how);
        session->batch = NULL;
    }
}

static void abort_connection(struct connection *connection) {
    drop_batch(connection->guest, CHARGE_REFUNDED);
    socket_close(&connection->socket);
}

static void finish(struct connection *connection) {
    socket_finish(&connection->socket, connection->server->timeouts.stall_ns, true);
}

static void send_replies(struct session *session) {
    batch_reply(session->batch, &session->connection->socket);
    drop_batch(session, CHARGE_KEPT);
}

/* Pools keep their connections for good, so a known client may be silent for as long as it likes.
 */
static void await_client(struct session *session, bool mid_command) {
    struct socket *socket = &session->connection->socket;
    const struct http_server *server = session->connection->server;
    if (socket_is_congested(socket)) {
        socket_pause(socket);
        socket_set_timeout(socket, server->timeouts.stall_ns);
    } else if (session->client.is_authenticated && !server->draining) {
        socket_set_timeout(socket, mid_command ? server->timeouts.header_ns : TIMER_NEVER);
    } else if (server->draining) {
        const int64_t left_ns = session->leave_by_ns - server->loop->now.monotonic_ns;
        socket_set_timeout(socket, left_ns > 0 ? left_ns : 1);
    }
}

static void on_drained(struct socket *socket) {
    struct session *session = session_of(socket);
    if (session->batch == NULL && socket_is_open(socket)) {
        socket_resume(socket);
        await_client(session, false);
    }
}

static void on_batch_done(struct task *task) {
    struct session *session = OWNER_OF(task, struct batch, done)->owner;
    send_replies(session);
    on_drained(&session->connection->socket);
}

/* Returns false if the replies come later; then input waits for them. */
static bool decide_batch(struct session *session) {
    if (session->batch == NULL) {
        return true;
    }
    session->batch->owner = session;
    session->batch->done.run = on_batch_done;
    if (!batch_decide(session->batch)) {
        socket_pause(&session->connection->socket);
        socket_set_timeout(&session->connection->socket, TIMER_NEVER);
        return false;
    }
    send_replies(session);
    return true;
}

static bool is_named(span word, span upper_case, span lower_case) {
    return span_equal(word, upper_case) || span_equal(word, lower_case) ||
           span_equal_folded(word, upper_case);
}

/* Fails with an empty error for a command of another kind. */
static bool add_to_batch(struct session *session, struct resp_command *command,
                         struct error *error) {
    const bool throttles = is_named(command->words[0], SPAN("CL.THROTTLE"), SPAN("cl.throttle"));
    error->message[0] = '\0';
    if (!session->client.is_authenticated ||
        (!throttles && !is_named(command->words[0], SPAN("HG.CHECK"), SPAN("hg.check")))) {
        return false;
    }
    if (session->batch == NULL) {
        session->batch = batch_new(worker_of(session->connection->server));
    }
    const struct span_list arguments = {command->words + 1, command->count - 1};
    return session->batch == NULL ? error_set(error, "ERR out of memory")
           : throttles            ? batch_add_throttle(session->batch, arguments, error)
                                  : batch_add_check(session->batch, arguments, error);
}

static void reply_alone(struct session *session, const struct resp_command *command,
                        const struct error *error) {
    struct connection *connection = session->connection;
    struct text reply =
        socket_reserve(&connection->socket, command->length + MANNERS_REPLY_OVERHEAD);
    if (error->message[0] != '\0') {
        resp_add_error(&reply, span_of(error->message));
    } else {
        manners_reply(&session->client, worker_of(connection->server), command, &reply);
    }
    socket_commit(&connection->socket, &reply);
    if (session->client.is_leaving) {
        finish(connection);
    }
}

/* Returns false if the command has to be offered again, after the replies that are due before it.
 */
static bool take_command(struct session *session, enum resp_progress progress,
                         struct resp_command *command) {
    struct error error;
    if (progress == RESP_MALFORMED) {
        command->length = 0;
        error_set(&error, "ERR Protocol error: %s", command->fault);
    } else if (command->count == 0) {
        return true;
    } else if (add_to_batch(session, command, &error)) {
        if (session->batch->count == BATCH_COMMANDS_MAX) {
            decide_batch(session);
        }
        return true;
    }
    if (!decide_batch(session)) {
        return false;
    }
    session->client.is_leaving = progress == RESP_MALFORMED;
    reply_alone(session, command, &error);
    return true;
}

static size_t on_data(struct socket *socket, span bytes) {
    struct session *session = session_of(socket);
    struct resp_command command;
    size_t used = 0;
    while (socket_is_reading(socket) && (session->batch != NULL || !socket_is_congested(socket))) {
        const enum resp_progress progress = resp_command_parse(span_after(bytes, used), &command);
        if (progress == RESP_PARTIAL) {
            decide_batch(session);
            break;
        }
        if (take_command(session, progress, &command)) {
            used += command.length;
        }
    }
    if (session->batch == NULL && socket_is_open(socket)) {
        await_client(session, used < bytes.length);
    }
    return socket_is_open(socket) ? used : bytes.length;
}

static void on_end(struct socket *socket, int error) {
    if (error == 0) {
        socket_finish(socket, connection_of(socket)->server->timeouts.stall_ns, false);
    } else {
        abort_connection(connection_of(socket));
    }
}

static void on_hangup(struct socket *socket, bool gone) {
    if (gone) {
        abort_connection(connection_of(socket));
    }
}

static void on_timeout(struct socket *socket) {
    if (connection_of(socket)->server->draining && !socket->paused) {
        finish(connection_of(socket));
    } else {
        abort_connection(connection_of(socket));
    }
}

static void on_closed(struct socket *socket) {
    struct session *session = session_of(socket);
    drop_batch(session, CHARGE_REFUNDED);
    free(session);
    connection_free(socket);
}

static bool is_idle(const struct connection *connection) {
    return !connection->socket.paused;
}

/* RESP cannot announce a close, so even a busy client is cut off, between two commands. */
static void drain(struct connection *connection) {
    struct session *session = connection->guest;
    session->leave_by_ns = connection->server->loop->now.monotonic_ns + DRAIN_GRACE_NS;
    if (session->batch == NULL) {
        await_client(session, false);
    }
}

void resp_session_start(struct connection *connection) {
    static const struct protocol protocol = {
        .events = {.on_data = on_data,
                   .on_end = on_end,
                   .on_hangup = on_hangup,
                   .on_drained = on_drained,
                   .on_timeout = on_timeout,
                   .on_closed = on_closed},
        .is_idle = is_idle,
        .drain = drain,
        .abort = abort_connection,
    };
    struct session *session = malloc(sizeof *session);
    if (session == NULL) {
        socket_close(&connection->socket);
        return;
    }
    *session = (struct session){connection, .client.is_authenticated = service_accepts(
                                                worker_of(connection->server), SPAN(""))};
    connection->guest = session;
    connection->socket.events = &protocol.events;
    /* A TLS handshake keeps the timeout that it was accepted with. */
    if (connection->server->draining) {
        drain(connection);
    } else if (connection->entrance->tls == NULL) {
        await_client(session, false);
    }
}
