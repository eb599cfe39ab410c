/* One HTTP or gRPC request to the service, and the reading of its small body. It is the start of
 * its handler's own state, in the request's arena. */
#pragma once

#include "runtime/worker.h"

enum { VISIT_BODY_MAX = 32 * 1024 };

#define TOKEN_FIELD "X-Headgate-Token"

struct visit;

struct visit_events {
    /* The body lasts until the visit ends. */
    void (*on_body)(struct visit *visit, span body);
    /* It must answer with this HTTP status, or its like, and end the visit. */
    void (*on_fault)(struct visit *visit, unsigned status, const char *message);
    /* The caller has left. It must end the visit. */
    void (*on_lost)(struct visit *visit);
};

struct visit {
    struct request *request;
    struct worker *worker;
    const struct visit_events *events;
    struct buffer *body;
    struct timer stall;
};

/* `size` bytes that begin with a visit, the rest uninitialised; or NULL, with the stream closed. */
void *visit_new(struct http_server *server, struct request *request, size_t size,
                const struct visit_events *events);

/* Whether it has the service's token, in TOKEN_FIELD or as a bearer token. */
bool visit_is_authorized(const struct visit *visit);

/* on_body or on_fault may fire before it returns. */
void visit_read_body(struct visit *visit);

void visit_end(struct visit *visit);
