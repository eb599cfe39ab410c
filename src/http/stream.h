/* One request and its response, seen from either end, in any HTTP version. No event fires from
 * inside a call on the stream. Its owner closes it exactly once, and hears nothing afterwards. */
#pragma once

#include "http/head.h"

enum stream_failure {
    STREAM_LOST,      /* the peer closed or reset before the end */
    STREAM_MALFORMED, /* the peer broke the protocol; a client can still be answered */
};

struct stream_events {
    /* A response's head, informational ones too. It stays valid as long as the request's arena. */
    void (*on_head)(void *owner, struct head *head);
    /* Lent bytes. These two fire only for a message that has a body. */
    void (*on_data)(void *owner, span bytes);
    void (*on_end)(void *owner, struct fields trailers);
    /* Follows a stream_send_data that returned false. */
    void (*on_drained)(void *owner);
    /* The owner must close the stream before it returns. */
    void (*on_failure)(void *owner, enum stream_failure failure);
};

struct stream {
    const struct stream_methods *methods;
    const struct stream_events *events; /* NULL once closed */
    void *owner;
};

struct stream_methods {
    void (*send_head)(struct stream *stream, const struct head *head);
    bool (*send_data)(struct stream *stream, span bytes);
    void (*send_end)(struct stream *stream, struct fields trailers);
    void (*pause)(struct stream *stream);
    void (*resume)(struct stream *stream);
    void (*close)(struct stream *stream);
    int64_t (*quiet_ns)(struct stream *stream);
};

static inline void stream_listen(struct stream *stream, const struct stream_events *events,
                                 void *owner) {
    stream->events = events;
    stream->owner = owner;
}

/* All three copy what they are given. After a 101, data flows both ways until either side ends. */
static inline void stream_send_head(struct stream *stream, const struct head *head) {
    stream->methods->send_head(stream, head);
}

/* Takes all the bytes. Returns false when the sender should wait for on_drained. */
static inline bool stream_send_data(struct stream *stream, span bytes) {
    return stream->methods->send_data(stream, bytes);
}

static inline void stream_send_end(struct stream *stream, struct fields trailers) {
    stream->methods->send_end(stream, trailers);
}

/* A request's body starts paused; the first resume sends 100 Continue if the client waits for it.
 * on_end may still follow the on_data in which the owner paused. */
static inline void stream_pause(struct stream *stream) {
    stream->methods->pause(stream);
}

static inline void stream_resume(struct stream *stream) {
    stream->methods->resume(stream);
}

/* How long ago the peer last took some of what was sent, or TIMER_NEVER. It is for a timeout to ask
 * before it gives up: on_drained comes only once much has left. */
static inline int64_t stream_quiet_ns(struct stream *stream) {
    return stream->methods->quiet_ns(stream);
}

/* A message that was ended is still delivered. One that was not, the peer sees as broken. */
static inline void stream_close(struct stream *stream) {
    stream->events = NULL;
    stream->methods->close(stream);
}

/* For transports. */
static inline void stream_fail(struct stream *stream, enum stream_failure failure) {
    if (stream->events != NULL) {
        stream->events->on_failure(stream->owner, failure);
        INVARIANT(stream->events == NULL);
    }
}
