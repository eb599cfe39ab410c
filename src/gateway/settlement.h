/* Applies the `refund` and `settle` of an admitted request's limits, from its response. */
#pragma once

#include "gateway/documents.h"
#include "runtime/passage.h"

struct settlement {
    struct passage *passage;
    struct documents documents;
    bool reads_body;
    bool answered;
    struct finding {
        enum { COST_UNKNOWN, COST_FOUND, COST_APPLIED } state;
        uint64_t cost;
    } findings[]; /* by check */
};

/* NULL if no limit of the request has either setting, or memory has run out. */
struct settlement *settlement_new(struct passage *passage);

/* These four follow the response. The first also serves for an answer of the gateway's own. */
void settlement_head(struct settlement *settlement, const struct head *response);
void settlement_data(struct settlement *settlement, span bytes);
void settlement_trailers(struct settlement *settlement, struct fields trailers);

/* However the request has ended, and before its charge does. */
void settlement_close(struct settlement *settlement);
