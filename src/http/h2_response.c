/* The stream on which one HTTP/2 request is answered. */
#include "http/h2_session.h"

enum { CONGESTED_LENGTH = 64 * 1024 };

static struct h2_stream *stream_of(struct stream *stream) {
    return OWNER_OF(stream, struct h2_stream, stream);
}

/* nghttp2 is given heads with no fields. Each frame that it makes of one gets the next block. */
static bool queue_block(struct h2_stream *stream, const struct fields *lists, size_t list_count) {
    struct h2_block **last = &stream->blocks;
    while (*last != NULL) {
        last = &(*last)->next;
    }
    *last = h2_block_new(&stream->request->arena, lists, list_count);
    return *last != NULL;
}

static int before_frame(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *context) {
    if (frame->hd.type == NGHTTP2_HEADERS) {
        struct h2_session *session = context;
        struct h2_stream *stream =
            nghttp2_session_get_stream_user_data(nghttp2, frame->hd.stream_id);
        session->outgoing_block = stream->blocks;
        stream->blocks = stream->blocks->next;
    }
    return 0;
}

static void reset(struct h2_stream *stream, uint32_t error) {
    nghttp2_submit_rst_stream(stream->session->nghttp2, NGHTTP2_FLAG_NONE, stream->id, error);
    h2_flush_later(stream->session);
}

static ssize_t measure_data(nghttp2_session *nghttp2, int32_t id, uint8_t *buffer, size_t most,
                            uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)buffer, (void)context;
    struct h2_stream *stream = source->ptr;
    const size_t unsent = buffer_length(stream->unsent);
    *flags = NGHTTP2_DATA_FLAG_NO_COPY;
    if (unsent <= most && stream->all_sent) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (stream->has_trailers && nghttp2_submit_trailer(nghttp2, id, NULL, 0) == 0) {
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        }
    } else if (unsent == 0) {
        stream->deferred = true;
        return NGHTTP2_ERR_DEFERRED;
    }
    return (ssize_t)(unsent < most ? unsent : most);
}

static int write_data(nghttp2_session *nghttp2, nghttp2_frame *frame, const uint8_t *frame_header,
                      size_t length, nghttp2_data_source *source, void *context) {
    (void)nghttp2, (void)frame;
    struct h2_session *session = context;
    struct h2_stream *stream = source->ptr;
    struct socket *socket = &session->connection->socket;
    socket_write(socket, (span){(const char *)frame_header, H2_FRAME_HEADER_LENGTH});
    socket_write(socket, span_first(buffer_span(stream->unsent), length));
    buffer_consume(h2_buffers(session), &stream->unsent, length);
    stream->written_ns = socket_loop(socket)->now.monotonic_ns;
    session->made_progress = true;
    if (stream->congested && stream->unsent == NULL && stream->stream.events != NULL) {
        stream->congested = false;
        stream->stream.events->on_drained(stream->stream.owner);
    }
    return socket_is_congested(socket) ? NGHTTP2_ERR_PAUSE : 0;
}

/* RFC 9113 section 8.1: after a whole answer, the client may be told to stop sending its body. */
static int on_frame_sent(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *context) {
    (void)context;
    if ((frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
        frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        struct h2_stream *stream =
            nghttp2_session_get_stream_user_data(nghttp2, frame->hd.stream_id);
        if (stream != NULL && !stream->input_ended) {
            reset(stream, NGHTTP2_NO_ERROR);
        }
    }
    return 0;
}

void h2_set_response_callbacks(nghttp2_session_callbacks *callbacks) {
    nghttp2_session_callbacks_set_before_frame_send_callback(callbacks, before_frame);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, write_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
}

static bool queue_head(struct h2_stream *stream, const struct head *head) {
    char status_digits[3];
    char length_digits[DECIMAL_MAX_LENGTH];
    struct text status = text_over(status_digits, sizeof status_digits);
    struct text length = text_over(length_digits, sizeof length_digits);
    text_add_padded(&status, head->status, sizeof status_digits);
    struct field own[3];
    size_t count = 0;
    own[count++] = (struct field){SPAN(":status"), text_span(&status)};
    if (head->status >= 200 && !head->has_date) {
        own[count++] =
            (struct field){SPAN("date"), server_date(stream->session->connection->server)};
    }
    if (head->status >= 200 && head->status != 204 && head->content_length != LENGTH_UNSTATED) {
        text_add_decimal(&length, (uint64_t)head->content_length);
        own[count++] = (struct field){SPAN("content-length"), text_span(&length)};
    }
    const struct fields lists[] = {{own, count}, head->fields, head->added};
    return queue_block(stream, lists, COUNT_OF(lists));
}

static int submit_head(struct h2_stream *stream, const struct head *head) {
    nghttp2_session *nghttp2 = stream->session->nghttp2;
    if (head->status < 200) {
        return nghttp2_submit_headers(nghttp2, NGHTTP2_FLAG_NONE, stream->id, NULL, NULL, 0, NULL);
    }
    stream->sends_body = head->has_body && !span_equal(stream->request->head.method, SPAN("HEAD"));
    stream->all_sent = !stream->sends_body;
    const nghttp2_data_provider body = {.source.ptr = stream, .read_callback = measure_data};
    return nghttp2_submit_response(nghttp2, stream->id, NULL, 0, stream->sends_body ? &body : NULL);
}

static void send_head(struct stream *handled, const struct head *head) {
    struct h2_stream *stream = stream_of(handled);
    stream->owes_continue = false;
    if (!link_is_listed(&stream->link)) {
        return;
    }
    if (!queue_head(stream, head) || submit_head(stream, head) < 0) {
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    }
    h2_flush_later(stream->session);
}

static void announce_data(struct h2_stream *stream) {
    if (stream->deferred) {
        stream->deferred = false;
        nghttp2_session_resume_data(stream->session->nghttp2, stream->id);
    }
    h2_flush_later(stream->session);
}

static bool send_data(struct stream *handled, span bytes) {
    struct h2_stream *stream = stream_of(handled);
    if (!stream->sends_body) {
        return true;
    }
    if (!buffer_append(h2_buffers(stream->session), &stream->unsent, bytes)) {
        stream->sends_body = false;
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    }
    announce_data(stream);
    stream->congested |= buffer_length(stream->unsent) >= CONGESTED_LENGTH;
    return !stream->congested;
}

static void send_end(struct stream *handled, struct fields trailers) {
    struct h2_stream *stream = stream_of(handled);
    if (stream->sends_body && (trailers.count == 0 || queue_block(stream, &trailers, 1))) {
        stream->has_trailers = trailers.count > 0;
        stream->all_sent = true;
        announce_data(stream);
    }
}

bool h2_awaits_socket(const struct h2_stream *stream) {
    nghttp2_session *nghttp2 = stream->session->nghttp2;
    return stream->unsent != NULL && stream->session->connection->socket.congested &&
           nghttp2_session_get_remote_window_size(nghttp2) > 0 &&
           nghttp2_session_get_stream_remote_window_size(nghttp2, stream->id) > 0;
}

static void close_stream(struct stream *handled) {
    struct h2_stream *stream = stream_of(handled);
    struct h2_session *session = stream->session;
    session->handled_count--;
    session->made_progress = true;
    h2_discard_body(stream);
    if (!stream->all_sent && link_is_listed(&stream->link)) {
        session->stalled |= stream->congested;
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    }
    h2_flush_later(session);
}

/* What the socket sends counts only for a stream that waits for nothing but the socket. */
static int64_t quiet_ns(struct stream *handled) {
    const struct h2_stream *stream = stream_of(handled);
    const struct socket *socket = &stream->session->connection->socket;
    const int64_t own_ns = stream->written_ns == 0
                               ? TIMER_NEVER
                               : socket_loop(socket)->now.monotonic_ns - stream->written_ns;
    const int64_t socket_ns = h2_awaits_socket(stream) ? socket_quiet_ns(socket) : TIMER_NEVER;
    return own_ns < socket_ns ? own_ns : socket_ns;
}

const struct stream_methods h2_response_methods = {
    send_head, send_data, send_end, h2_pause_body, h2_resume_body, close_stream, quiet_ns};
