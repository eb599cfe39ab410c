/* The stream on which one HTTP/1 request is answered. */
#include "http/h1_session.h"

static struct connection *connection_of_stream(struct stream *stream) {
    return OWNER_OF(stream, struct connection, h1.wire.stream);
}

/* A FIN alone cannot tell a client that has left from one that half-closed and still listens.
 * Every response starts with the same byte, so it is sent ahead: one that has left resets. */
void h1_probe(struct connection *connection) {
    if (!connection->h1.probed) {
        connection->h1.probed = true;
        socket_write(&connection->socket, SPAN("H"));
    }
}

static void write_status_line(struct h1_session *session, struct text *text,
                              const struct head *head) {
    text_add(text, session->probed ? SPAN("TTP/1.1 ") : SPAN("HTTP/1.1 "));
    session->probed = false;
    text_add_padded(text, head->status, 3);
    text_add_char(text, ' ');
    text_add(text, head->reason.length > 0 ? head->reason : status_reason(head->status));
    text_add(text, SPAN("\r\n"));
}

static void send_informational(struct h1_session *session, const struct head *head) {
    if (!session->is_http10) {
        struct text text = h1_begin_head(&session->wire, head);
        write_status_line(session, &text, head);
        h1_end_head(&session->wire, &text, head, FRAMING_NONE, LENGTH_UNSTATED);
    }
}

static enum framing framing_for(const struct h1_session *session, const struct head *head) {
    if (head->is_websocket) {
        return FRAMING_UNTIL_CLOSE;
    }
    if (!head->has_body || span_equal(session->request->head.method, SPAN("HEAD"))) {
        return FRAMING_NONE;
    }
    if (head->content_length != LENGTH_UNSTATED) {
        return FRAMING_LENGTH;
    }
    return session->is_http10 ? FRAMING_UNTIL_CLOSE : FRAMING_CHUNKED;
}

/* A client that waits for 100 Continue may or may not send its body after a final answer. */
static bool can_skip_body(const struct h1_session *session) {
    const struct body_reader *body = &session->wire.incoming;
    return !session->owes_continue &&
           (body->place != BODY_IN_LENGTH || body->remaining <= DISCARDED_BODY_MAX);
}

static void send_head(struct stream *stream, const struct head *head) {
    struct connection *connection = connection_of_stream(stream);
    struct h1_session *session = &connection->h1;
    if (head->status < 200 && !head->is_websocket) {
        send_informational(session, head);
        return;
    }
    const enum framing framing = framing_for(session, head);
    if (framing == FRAMING_UNTIL_CLOSE || connection->server->draining || head->status == 408 ||
        !can_skip_body(session)) {
        session->keep_alive = false;
    }
    struct text text = h1_begin_head(&session->wire, head);
    write_status_line(session, &text, head);
    if (!head->has_date) {
        text_add(&text, SPAN("Date: "));
        text_add(&text, server_date(connection->server));
        text_add(&text, SPAN("\r\n"));
    }
    if (head->is_websocket) {
        session->wire.incoming = body_reader_for(FRAMING_UNTIL_CLOSE, LENGTH_UNSTATED);
    } else if (!session->keep_alive) {
        text_add(&text, SPAN("Connection: close\r\n"));
    } else if (session->is_http10) {
        text_add(&text, SPAN("Connection: keep-alive\r\n"));
    }
    const bool states_length = !head->is_websocket && head->status != 204;
    h1_end_head(&session->wire, &text, head, framing,
                states_length ? head->content_length : LENGTH_UNSTATED);
    session->owes_continue = false;
    session->wire.head_sent = true;
    session->wire.all_sent = !head->has_body;
}

static void pause_body(struct stream *stream) {
    connection_of_stream(stream)->h1.body_wanted = false;
}

static void resume_body(struct stream *stream) {
    struct connection *connection = connection_of_stream(stream);
    struct h1_session *session = &connection->h1;
    session->body_wanted = true;
    if (session->owes_continue) {
        session->owes_continue = false;
        send_informational(session, &(struct head){.status = 100});
    }
    socket_resume(&connection->socket);
}

static void await_next_request(struct connection *connection) {
    const struct http_server *server = connection->server;
    int64_t wait_ns = server->draining ? DRAIN_GRACE_NS : server->timeouts.idle_ns;
    if (connection->h1.wire.incoming.place != BODY_DONE) {
        wait_ns = server->timeouts.header_ns;
    } else if (connection->socket.congested) {
        wait_ns = server->timeouts.stall_ns;
    }
    socket_set_timeout(&connection->socket, wait_ns);
    socket_resume(&connection->socket);
}

static void close_stream(struct stream *stream) {
    struct connection *connection = connection_of_stream(stream);
    struct h1_session *session = &connection->h1;
    const struct h1_wire *wire = &session->wire;
    const bool may_send_more =
        session->request->fault != NULL || wire->incoming.place != BODY_DONE ||
        connection->socket.unused_input != NULL || connection->server->draining;
    request_retire(connection->server, session->request);
    session->request = NULL;
    if (wire->all_sent && session->keep_alive) {
        await_next_request(connection);
    } else if (!wire->all_sent &&
               (wire->outgoing == FRAMING_UNTIL_CLOSE || connection->socket.congested)) {
        /* A clean close would pass for the end of the body, or wait on a client that has stalled.
         */
        socket_reset(&connection->socket);
    } else {
        socket_finish(&connection->socket, connection->server->timeouts.stall_ns, may_send_more);
    }
}

const struct stream_methods h1_response_methods = {
    send_head, h1_send_data, h1_send_end, pause_body, resume_body, close_stream, h1_quiet_ns};
