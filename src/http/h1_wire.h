/* What both ends of an HTTP/1 connection do alike: write fields and bodies, and read bodies. */
#pragma once

#include "http/h1_body.h"
#include "http/stream.h"
#include "io/socket.h"

struct h1_wire {
    struct socket *socket;
    struct stream stream;
    struct arena *arena; /* the request's, while the stream is open */
    struct head_scan scan;
    struct body_reader incoming;
    enum framing outgoing; /* FRAMING_NONE drops what is sent, as after HEAD */
    bool head_sent;
    bool all_sent;
    bool has_surplus;       /* bytes came after the last body's end */
    uint64_t unsent_length; /* with FRAMING_LENGTH */
};

static inline struct h1_wire *h1_wire_of(struct stream *stream) {
    return OWNER_OF(stream, struct h1_wire, stream);
}

/* Reserves room for the head, a start line and the few fields that a connection adds. */
struct text h1_begin_head(struct h1_wire *wire, const struct head *head);

/* Writes the head's fields, its framing and the empty line, and commits. */
void h1_end_head(struct h1_wire *wire, struct text *text, const struct head *head,
                 enum framing framing, int64_t content_length);

/* Stream methods. */
bool h1_send_data(struct stream *stream, span bytes);
void h1_send_end(struct stream *stream, struct fields trailers);
int64_t h1_quiet_ns(struct stream *stream);

/* Takes one step through the incoming body, and tells the stream's owner if there still is one. */
enum body_result h1_receive_body(struct h1_wire *wire, span *input);

/* The input has ended. That ends an unframed body, and fails the stream in any other body. */
void h1_receive_end(struct h1_wire *wire, int error);

void h1_report_drained(struct h1_wire *wire);
