/* Sends no body but a gRPC message, which is small enough to leave at once. */
#include <nghttp2/nghttp2.h>

#include "protocol.h"
#include "resized.h"

enum { PSEUDO_FIELDS = 4, WINDOW_BYTES = 1 << 30, STREAMS_MAX = 1024 };

struct session {
    nghttp2_session *frames;
    struct connection *connection;
    uint64_t *statuses;
    size_t completed;
    span message; /* of the call being queued; empty unless this is gRPC */
    size_t received[STREAMS_MAX];
};

static void check(ssize_t result) {
    if (result < 0) {
        errx(EXIT_FAILURE, "HTTP/2: %s", nghttp2_strerror((int)result));
    }
}

static void queue_frames(struct session *session) {
    const uint8_t *bytes = NULL;
    ssize_t length = 0;
    while ((length = nghttp2_session_mem_send(session->frames, &bytes)) > 0) {
        connection_queue(session->connection, (span){(const char *)bytes, (size_t)length});
    }
    check(length);
}

static int on_field(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name,
                    size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                    void *opaque) {
    (void)frames, (void)frame, (void)flags;
    struct session *session = opaque;
    uint64_t status = 0;
    if (session->message.length == 0 &&
        span_equal((span){(const char *)name, name_length}, SPAN(":status")) &&
        span_to_u64((span){(const char *)value, value_length}, &status) && status < STATUS_LIMIT) {
        session->statuses[status]++;
    }
    return 0;
}

/* A gRPC reply's status is the value of its first field, which follows the prefix and a tag. */
static int on_data(nghttp2_session *frames, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *opaque) {
    enum { FIRST_VALUE = 6 };
    (void)frames, (void)flags;
    struct session *session = opaque;
    if (session->message.length > 0) {
        /* The reply may come in pieces, so each stream counts the bytes that it has had. */
        const size_t before = session->received[stream / 2 % STREAMS_MAX];
        session->received[stream / 2 % STREAMS_MAX] += length;
        if (before <= FIRST_VALUE && FIRST_VALUE < before + length) {
            session->statuses[bytes[FIRST_VALUE - before]]++;
        }
    }
    return 0;
}

static ssize_t give_message(nghttp2_session *frames, int32_t stream, uint8_t *buffer, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *opaque) {
    (void)frames, (void)source;
    struct session *session = opaque;
    if (room < session->message.length) {
        errx(EXIT_FAILURE, "the server's window has no room for a whole message");
    }
    session->received[stream / 2 % STREAMS_MAX] = 0;
    memcpy(buffer, session->message.data, session->message.length);
    *flags = NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)session->message.length;
}

static int on_stream_closed(nghttp2_session *frames, int32_t stream, uint32_t error, void *opaque) {
    (void)frames;
    struct session *session = opaque;
    if (error != NGHTTP2_NO_ERROR) {
        errx(EXIT_FAILURE, "stream %d ended with %s", stream, nghttp2_http2_strerror(error));
    }
    session->completed++;
    return 0;
}

static void *begin(struct connection *connection, uint64_t statuses[static STATUS_LIMIT]) {
    struct session *session = resized(NULL, 1, sizeof *session);
    *session = (struct session){.connection = connection, .statuses = statuses};
    nghttp2_session_callbacks *callbacks = NULL;
    check(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    check(nghttp2_session_client_new(&session->frames, callbacks, session));
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES};
    check(nghttp2_submit_settings(session->frames, NGHTTP2_FLAG_NONE, &window, 1));
    check(nghttp2_session_set_local_window_size(session->frames, 0, 0, WINDOW_BYTES));
    queue_frames(session);
    return session;
}

static nghttp2_nv pair(span name, span value) {
    return (nghttp2_nv){(uint8_t *)name.data, (uint8_t *)value.data, name.length, value.length, 0};
}

static void queue_request(void *opaque, const struct request *request) {
    struct session *session = opaque;
    nghttp2_nv fields[PSEUDO_FIELDS + REQUEST_FIELDS_MAX] = {
        pair(SPAN(":method"), request->message != NULL ? SPAN("POST") : SPAN("GET")),
        pair(SPAN(":scheme"), session->connection->tls == NULL ? SPAN("http") : SPAN("https")),
        pair(SPAN(":authority"), SPAN("localhost")),
        pair(SPAN(":path"), request->path),
    };
    for (size_t i = 0; i < request->field_count; i++) {
        fields[PSEUDO_FIELDS + i] = pair(request->fields[i].name, request->fields[i].value);
    }
    const nghttp2_data_provider body = {.read_callback = give_message};
    session->message = request->body;
    check(nghttp2_submit_request(session->frames, NULL, fields,
                                 PSEUDO_FIELDS + request->field_count,
                                 request->message != NULL ? &body : NULL, NULL));
    queue_frames(session);
}

static size_t consume(void *opaque, span input) {
    struct session *session = opaque;
    session->completed = 0;
    check(nghttp2_session_mem_recv(session->frames, (const uint8_t *)input.data, input.length));
    queue_frames(session);
    return session->completed;
}

static void end(void *opaque) {
    struct session *session = opaque;
    nghttp2_session_del(session->frames);
    free(session);
}

const struct protocol http2 = {
    .alpn = SPAN_INIT("\2h2"),
    .multiplexes = true,
    .begin = begin,
    .queue_request = queue_request,
    .consume = consume,
    .end = end,
};
