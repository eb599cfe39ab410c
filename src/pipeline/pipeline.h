/*
 * The way of a request, as a state machine with no I/O and no clock. A driver fills in `request`,
 * calls pipeline_start, and then pipeline_run until it gives a verdict, meeting each need between
 * two calls. A pipeline owns nothing outside its arena, so it can be dropped at any point.
 */
#pragma once

#include "auth/signature_guard.h"
#include "auth/verifier.h"
#include "pipeline/orders.h"
#include "policy/policy.h"

/* What a line of a log gives in place of the secrets that it leaves out. */
struct pipeline_record {
    struct fields keys;  /* by a part's label, what stands for its value */
    struct fields costs; /* likewise, in digits */
    bool login_failed;
    bool credentials_unknown; /* the log cannot say, so they are taken to be valid */
};

/* Its bytes must stay in place for as long as the pipeline is used. */
struct pipeline_request {
    span method;
    span host;
    span target;                   /* as sent, in origin form */
    struct fields fields;          /* with trimmed values, and no Host or hop-by-hop field */
    const int64_t *content_length; /* NULL if none is stated */
    struct address peer;
    span peer_name; /* in place of `peer`, for a log that has host names; else empty */
    /* From a log: it is believed, and stands in for credentials and scopes. Else NULL. */
    const struct identity *identity;
    struct pipeline_record record; /* zeroed, unless from a log */
};

/* What changes while a policy is in force. It is used only during one call of pipeline_run. */
struct pipeline_keyring {
    const struct api_keys *api_keys;         /* NULL: the policy's own */
    const struct signing_keys *signing_keys; /* NULL: the policy's own, if it has any */
    struct verifier *verifier;               /* this thread's */
    struct signature_guard *guard;           /* every thread's */
    const struct order_book *orders;         /* overrides and bans; or NULL */
};

enum pipeline_step {
    /* Send `target` to route->upstream, and add pipeline_response's fields to what comes back. */
    PIPELINE_FORWARD,
    /* Send pipeline_response: a refusal, an error, a preflight's answer or a route's `respond`. */
    PIPELINE_ANSWER,
    /*
     * Set `body` to the whole body; or set `body_too_large` once it is known to exceed the policy's
     * max_inspected_body. Keep what was read: for a shadow limit the request still goes on.
     */
    PIPELINE_NEEDS_BODY,
    /*
     * No key of jwks_url fits the token. Refresh them if that is due, or else run again at once; a
     * request asks only once. With no keys at all the answer is 503.
     */
    PIPELINE_NEEDS_KEYS,
    /* Decide `checks` as one, fill `outcomes`, and set `verdict`. */
    PIPELINE_NEEDS_DECISION,
    /* Hold the request for `delay_ns`. */
    PIPELINE_NEEDS_WAIT,
};

enum request_outcome {
    REQUEST_ALLOWED,
    REQUEST_LIMITED,
    REQUEST_SHED,
    REQUEST_DENIED, /* 403, and the 400, 404 and 413 that headgate itself gives */
    REQUEST_UNAUTHORIZED,
};

struct pipeline_check {
    const struct policy_limit *limit;
    const struct policy_rule *rule;
    uint64_t cost;
    span key; /* one key's bytes are no other's, in any version (pipeline/key.h) */
};

struct pipeline {
    struct pipeline_request request;
    const struct policy *policy;
    struct arena *arena;

    /* What the driver gives when asked. */
    span body;
    bool body_too_large;
    enum verdict verdict;
    struct outcome *outcomes;

    /* What is known so far. */
    struct address client;
    bool peer_trusted;
    const struct policy_route *route; /* NULL until one has matched */
    span target;                      /* with its dot segments resolved */
    const struct identity *identity;  /* never NULL; its plan is the one that applies */
    struct pipeline_check *checks;
    size_t check_count;
    enum request_outcome outcome;
    unsigned status;                           /* of the answer; 0 when forwarding */
    const struct pipeline_check *described;    /* the limit in the headers, or NULL */
    const struct outcome *numbers;             /* and its numbers */
    const struct policy_limit *shadow_refuser; /* of the shadow limits that refused, the longest */
    int64_t delay_ns;

    /* The pipeline's own. */
    unsigned stage;
    bool asked_for_keys;
    bool verified;
    span path; /* normal */
    const struct route_pattern *pattern;
    const struct pipeline_problem *problem; /* the answer, unless a limit or the route gives it */
};

struct pipeline_response {
    unsigned status; /* 0 when forwarding */
    struct fields fields;
    span body;
};

/* Sets every member but `request`. The policy and the arena must outlive the pipeline. */
void pipeline_start(struct pipeline *pipeline, const struct policy *policy, struct arena *arena);

/* `keyring` may be NULL if the policy has no `auth`, or the request brings its identity. */
enum pipeline_step pipeline_run(struct pipeline *pipeline, const struct pipeline_keyring *keyring,
                                struct instant now);

/*
 * Replaces the verdict by an error of the driver's, such as 502, or 503 when it sheds, which the
 * driver has refunded. A `retry_after_s` of 0 sends no Retry-After.
 */
void pipeline_fail(struct pipeline *pipeline, unsigned status, enum request_outcome outcome,
                   const char *message, unsigned retry_after_s);

/* Formats the answer in the arena. It has no framing field, Date or request id. */
struct pipeline_response pipeline_response(const struct pipeline *pipeline);

/* Whether one of pipeline_response's fields takes the place of the upstream's field `name`. */
bool pipeline_replaces_response_field(const struct pipeline *pipeline, span name);

enum { IDENTITY_FIELDS_MAX = 2 };

/* Writes X-User and X-Tenant for the upstream, as far as they are known, and returns how many. */
size_t pipeline_identity_fields(const struct pipeline *pipeline,
                                struct field fields[static IDENTITY_FIELDS_MAX]);

/* Whether an upstream could take a client's field for one of those. It must not be forwarded. */
bool is_identity_field(span name);

/* Whether a private peer that is not trusted sent forwarding fields, as a forgotten proxy does. */
bool pipeline_suggests_trusted_proxies(const struct pipeline *pipeline);

/* "allowed", "limited" and so on. */
span request_outcome_word(enum request_outcome outcome);
