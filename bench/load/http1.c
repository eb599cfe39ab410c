/* Reads only responses that state their length, as all of the benchmark's do. */
#include "base/text.h"
#include "protocol.h"
#include "resized.h"

enum { REQUEST_HEAD_MAX = 16384, RESPONSE_HEAD_MAX = 1024 };

struct session {
    struct connection *connection;
    uint64_t *statuses;
    bool in_body;
    uint64_t body_left;
    size_t head_length;
    char head[RESPONSE_HEAD_MAX];
};

static void *begin(struct connection *connection, uint64_t statuses[static STATUS_LIMIT]) {
    struct session *session = resized(NULL, 1, sizeof *session);
    *session = (struct session){.connection = connection, .statuses = statuses};
    return session;
}

static void queue_request(void *opaque, const struct request *request) {
    struct session *session = opaque;
    char buffer[REQUEST_HEAD_MAX];
    struct text head = text_over(buffer, sizeof buffer);
    text_add(&head, request->body.length > 0 ? SPAN("POST ") : SPAN("GET "));
    text_add(&head, request->path);
    text_add(&head, SPAN(" HTTP/1.1\r\nHost: localhost\r\n"));
    for (size_t i = 0; i < request->field_count; i++) {
        text_add(&head, request->fields[i].name);
        text_add(&head, SPAN(": "));
        text_add(&head, request->fields[i].value);
        text_add(&head, SPAN("\r\n"));
    }
    if (request->body.length > 0) {
        text_printf(&head, "Content-Length: %zu\r\n", request->body.length);
    }
    text_add(&head, SPAN("\r\n"));
    if (head.overflowed) {
        errx(2, "a request's head is longer than %d bytes", REQUEST_HEAD_MAX);
    }
    connection_queue(session->connection, text_span(&head));
    connection_queue(session->connection, request->body);
}

static void on_head(struct session *session, span head) {
    span rest = head;
    span status_line = span_cut(&rest, '\n');
    uint64_t status = 0;
    if (span_equal(span_cut(&status_line, ' '), SPAN("HTTP/1.1")) &&
        span_to_u64(span_cut(&status_line, ' '), &status) && status < STATUS_LIMIT) {
        while (rest.length > 0) {
            span line = span_cut(&rest, '\n');
            if (span_equal_folded(span_cut(&line, ':'), SPAN("content-length")) &&
                span_to_u64(span_trim(span_cut(&line, '\r')), &session->body_left)) {
                session->statuses[status]++;
                session->in_body = true;
                return;
            }
        }
    }
    errx(EXIT_FAILURE, "a response has no status or no length:\n%.*s", SPAN_ARGS(head));
}

/* Returns how much of `input` belongs to the head. */
static size_t consume_head(struct session *session, span input) {
    const size_t before = session->head_length;
    const size_t room = sizeof session->head - before;
    const size_t taken = input.length < room ? input.length : room;
    if (room == 0) {
        errx(EXIT_FAILURE, "a response's head is longer than %d bytes", RESPONSE_HEAD_MAX);
    }
    memcpy(session->head + before, input.data, taken);
    session->head_length += taken;
    const char *end = memmem(session->head, session->head_length, "\r\n\r\n", 4);
    if (end == NULL) {
        return taken;
    }
    const span head = span_between(session->head, end + 4);
    on_head(session, head);
    session->head_length = 0;
    return head.length - before;
}

static size_t consume(void *opaque, span input) {
    struct session *session = opaque;
    size_t completed = 0;
    while (input.length > 0) {
        if (session->in_body) {
            const size_t taken =
                input.length < session->body_left ? input.length : session->body_left;
            session->body_left -= taken;
            input = span_after(input, taken);
        } else {
            input = span_after(input, consume_head(session, input));
        }
        if (session->in_body && session->body_left == 0) {
            session->in_body = false;
            completed++;
        }
    }
    return completed;
}

const struct protocol http1 = {
    .alpn = SPAN_INIT("\10http/1.1"),
    .begin = begin,
    .queue_request = queue_request,
    .consume = consume,
    .end = free,
};
