/* What a run needs of HTTP/1.1, HTTP/2 and RESP. */
#pragma once

#include "connection.h"
#include "request.h"

enum { STATUS_LIMIT = 1000 };

struct protocol {
    span alpn;
    bool multiplexes; /* otherwise requests leave in batches, each once the last is answered */

    /* Returns the session that the other functions take. It counts each status in `statuses`. */
    void *(*begin)(struct connection *connection, uint64_t statuses[static STATUS_LIMIT]);
    void (*queue_request)(void *session, const struct request *request);

    /* Returns how many responses this input completed. */
    size_t (*consume)(void *session, span input);
    void (*end)(void *session);
};

extern const struct protocol http1;
extern const struct protocol http2;
extern const struct protocol resp;
