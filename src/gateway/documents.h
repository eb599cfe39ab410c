/* Cuts a response's body into the JSON documents that it carries, as its bytes pass by: the whole
 * body, each server-sent event's data, or each line. It reads a copy, and delays nothing. */
#pragma once

#include "http/head.h"
#include "io/buffer.h"

/* A document is passed over if it is larger, or while all requests together keep more. */
enum { DOCUMENT_SIZE_MAX = 32 << 20, ALL_DOCUMENTS_SIZE_MAX = 512 << 20 };

enum document_layout { LAYOUT_WHOLE, LAYOUT_EVENTS, LAYOUT_LINES };

struct documents {
    struct buffer_pool *pool;
    _Atomic size_t *all_kept_bytes;
    void (*on_document)(struct documents *documents, span text);

    enum document_layout layout;
    struct z_stream_s *inflater;
    struct buffer *document;
    size_t line_length;  /* so far */
    bool skips_line;     /* it is no data line */
    bool skips_document; /* it is too large */
    bool after_carriage_return;
    bool broken; /* nothing more can be read */
};

/* Set the first three members, and zero the rest. */
void documents_begin(struct documents *documents, const struct head *response);
void documents_add(struct documents *documents, span bytes);

/* The body has ended, whole or not. */
void documents_end(struct documents *documents);

void documents_release(struct documents *documents);

/* An Accept-Encoding for the upstream whose answers both the client and this can read. */
span readable_encoding(struct fields request_fields);
