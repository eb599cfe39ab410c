/* Taking an HTTP/1 body out of its framing, piece by piece. */
#pragma once

#include "http/h1_parse.h"

enum body_place {
    BODY_DONE,
    BODY_IN_LENGTH,
    BODY_IN_UNFRAMED,
    BODY_AT_CHUNK_SIZE,
    BODY_IN_CHUNK,
    BODY_AT_CHUNK_END,
    BODY_AT_TRAILERS,
};

struct body_reader {
    enum body_place place;
    union {
        uint64_t remaining;    /* of the body or the chunk */
        struct head_scan scan; /* of the trailers */
    };
};

enum body_result { BODY_ADVANCED, BODY_NEEDS_INPUT, BODY_MALFORMED };

struct body_piece {
    span data;
    struct fields trailers;
};

struct body_reader body_reader_for(enum framing framing, int64_t content_length);

/* Takes one step through `*input`, which is not empty, and may yield a piece. Trailers go into
 * `arena`. Input that was not taken must come again. */
enum body_result body_read(struct body_reader *reader, span *input, struct arena *arena,
                           struct body_piece *piece);
