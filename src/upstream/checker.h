/* Active health checks of one endpoint. Two failures in a row take it out of use, and one success
 * brings it back. Private to the upstream module. */
#pragma once

#include "upstream/endpoint.h"
#include "upstream/fetch.h"

struct checker {
    struct link link; /* for its owner */
    struct endpoint *endpoint;
    struct loop *loop;
    struct resolver *resolver;
    struct timer next;
    struct fetch fetch;
    unsigned failures;
    char address[ADDRESS_TEXT_MAX];
};

/* NULL when memory has run out. */
struct checker *checker_new(struct loop *loop, struct resolver *resolver,
                            struct endpoint *endpoint);
void checker_free(struct checker *checker);
