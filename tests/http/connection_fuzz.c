/* Feeds the input to a whole server, in HTTP/1 or HTTP/2, through a socket pair. The first byte
 * sets the size of the pieces and when the server drains; each path says how it is answered. */
#include <sys/socket.h>
#include <unistd.h>

#include "http/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t open_streams;

static void finish(struct request *request) {
    open_streams--;
    stream_close(request->stream);
}

static void on_data(void *owner, span bytes) {
    struct request *request = owner;
    if (!stream_send_data(request->stream, bytes)) {
        stream_pause(request->stream);
    }
}

static void on_end(void *owner, struct fields trailers) {
    struct request *request = owner;
    stream_send_end(request->stream, trailers);
    finish(request);
}

static void on_drained(void *owner) {
    stream_resume(((struct request *)owner)->stream);
}

static void on_failure(void *owner, enum stream_failure failure) {
    (void)failure;
    finish(owner);
}

static void on_request(struct http_server *server, struct request *request) {
    (void)server;
    static const struct stream_events events = {
        .on_data = on_data, .on_end = on_end, .on_drained = on_drained, .on_failure = on_failure};
    const struct head *head = &request->head;
    open_streams++;
    stream_listen(request->stream, &events, request);
    if (request->fault == NULL && span_equal(head->target, SPAN("/hold"))) {
        return;
    }
    if (request->fault == NULL && span_equal(head->target, SPAN("/echo")) &&
        (head->has_body || head->is_websocket)) {
        stream_resume(request->stream);
        stream_send_head(request->stream, &(struct head){.status = head->is_websocket ? 101 : 200,
                                                         .fields = head->fields,
                                                         .content_length = LENGTH_UNSTATED,
                                                         .has_body = true,
                                                         .is_websocket = head->is_websocket});
        return;
    }
    if (!span_equal(head->target, SPAN("/drop"))) {
        stream_respond(request->stream, &(struct head){.status = 429}, SPAN("no"));
    }
    finish(request);
}

static void do_nothing(struct task *task) {
    (void)task;
}

/* A waiting task keeps the turn from sleeping. */
static void turn(struct loop *loop) {
    struct task task = {.run = do_nothing};
    loop_defer(loop, &task);
    loop_turn(loop);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct loop *loop;
    static const struct entrance entrance = {0};
    int ends[2];
    if (size < 2 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0) {
        return 0;
    }
    loop = loop != NULL ? loop : loop_new(LOOP_EPOLL);
    struct http_server server;
    http_server_init(&server, loop, (struct http_timeouts){TIMER_NEVER, TIMER_NEVER, TIMER_NEVER},
                     on_request);
    http_server_adopt(&server, &entrance, ends[0], &(struct address){0});
    const size_t piece = (size_t)(data[0] & 0x3f) * 8 + 7;
    for (size_t sent = 1; sent < size; sent += piece) {
        send(ends[1], data + sent, size - sent < piece ? size - sent : piece, MSG_NOSIGNAL);
        turn(loop);
        if (data[0] & 0x80 && !server.draining) {
            http_server_drain(&server);
        }
    }
    close(ends[1]);
    turn(loop);
    http_server_abort(&server);
    turn(loop);
    INVARIANT(http_server_is_empty(&server) && open_streams == 0);
    http_server_release(&server);
    return 0;
}
