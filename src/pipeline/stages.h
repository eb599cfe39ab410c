/* What the files of the pipeline share. Drivers use pipeline.h. */
#pragma once

#include "pipeline/pipeline.h"

/* An answer of headgate's own, other than a limit's refusal. */
struct pipeline_problem {
    unsigned status;
    enum request_outcome outcome;
    const char *message;
    const char *challenge; /* WWW-Authenticate, or NULL */
    unsigned retry_after_s;
};

extern const struct pipeline_problem out_of_memory;
extern const struct pipeline_problem banned;

/* A copy of `problem` with a message made of the pieces; or out_of_memory. */
const struct pipeline_problem *problem_saying(struct arena *arena, struct pipeline_problem problem,
                                              const span *pieces, size_t count);

/* The pieces as one string in the arena, or NULL. */
const char *join_in_arena(struct arena *arena, const span *pieces, size_t count);

/* Sets `client` and `peer_trusted`. */
void find_client(struct pipeline *pipeline);

/* NULL when only the client's host name is known. */
static inline const struct address *client_address(const struct pipeline *pipeline) {
    return pipeline->request.peer_name.length == 0 ? &pipeline->client : NULL;
}

/* Stands for PIPELINE_NEEDS_KEYS in what identify returns. */
extern const struct pipeline_problem keys_wanted;

/* Sets `identity` and `verified`. Returns NULL if the route accepts the client. */
const struct pipeline_problem *identify(struct pipeline *pipeline,
                                        const struct pipeline_keyring *keyring, struct instant now);

/* Returns NULL if the identity has every scope of the route. */
const struct pipeline_problem *authorize(struct pipeline *pipeline);

/* Whether one of the limits that apply to this client needs the body. */
bool checks_need_body(const struct pipeline *pipeline);

/* Lists the checks; after a failed login, only those by address. Returns NULL if all is well. */
const struct pipeline_problem *list_checks(struct pipeline *pipeline,
                                           const struct order_book *orders, bool login_failed);

/* Whether the request is a CORS preflight. */
bool is_preflight(const struct pipeline_request *request);

/* The request's Origin if the policy allows it; else an empty span. */
span allowed_origin(const struct pipeline *pipeline);

enum { CORS_FIELDS_MAX = 7, CORS_TEXT_MAX = DECIMAL_MAX_LENGTH };

void add_cors_fields(const struct pipeline *pipeline, struct fields *fields, struct text *text);

/* With `cors` set the policy alone says which origins are allowed, whatever the upstream says. */
bool cors_replaces_field(const struct pipeline *pipeline, span name);
