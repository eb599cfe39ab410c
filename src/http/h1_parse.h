/* Reading HTTP/1 heads, strictly (RFC 9112): whatever two parsers could read differently is
 * refused. Each function takes the bytes of a completed scan, copies them into the arena, and
 * returns NULL or what is wrong. */
#pragma once

#include "base/arena.h"
#include "http/h1_scan.h"
#include "http/head.h"

enum framing { FRAMING_NONE, FRAMING_LENGTH, FRAMING_CHUNKED, FRAMING_UNTIL_CLOSE };

/* What a head says about its connection. */
struct h1_terms {
    enum framing framing;
    bool is_http10;
    bool keep_alive;
    bool expects_continue;
    uint64_t
        idle_timeout_s; /* how long the server keeps an idle connection; 0 if it does not say */
};

/* `head` starts zeroed. After a fault it holds as much as could be read. */
const struct http_fault *h1_parse_request(const char *bytes, struct head_scan scan,
                                          struct arena *arena, struct head *head,
                                          struct h1_terms *terms);

const struct http_fault *h1_parse_response(const char *bytes, struct head_scan scan,
                                           bool answers_head, struct arena *arena,
                                           struct head *head, struct h1_terms *terms);

const struct http_fault *h1_parse_trailers(const char *bytes, struct head_scan scan,
                                           struct arena *arena, struct fields *trailers);
