/* A driver of the pipeline for tests: the real engine, a fake clock, and requests as text. */
#pragma once

#include "support/unit.h"

#include "pipeline/pipeline.h"

enum { CALL_HEADERS_MAX = 6 };

struct call {
    const char *line; /* "GET /path", or just the target */
    const char *from; /* default 192.0.2.1; anything but an address is a host name */
    const char *host;
    const char *headers[CALL_HEADERS_MAX]; /* "Name: value" */
    const char *body;
    const struct identity *identity;
};

/* The site and its last request. */
extern struct site {
    struct policy *policy;
    struct pipeline_keyring keyring;
    struct instant now;
    struct pipeline pipeline;
    struct pipeline_response response;
    unsigned needs[PIPELINE_NEEDS_WAIT + 1]; /* how often each came up */
} site;

/* Closes the site that is open. */
void open_site(const char *yaml);
int close_site(void **state);

void advance_ms(int64_t milliseconds);

/* The answer's status, or FORWARDED. */
enum { FORWARDED = 0 };
unsigned make_call(const struct call *call);

#define CALL(...) make_call(&(struct call){.line = __VA_ARGS__})
#define assert_call(status, ...) assert_int_equal(CALL(__VA_ARGS__), status)

/* The value of a field of the last response, or "absent". */
span response_field(const char *name);

void assert_body_holds(const char *piece);
