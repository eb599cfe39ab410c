/* An exchange's line in the access log. */
#include "gateway/exchange.h"

static void list_settled(const struct exchange *exchange, struct access_parts *settled) {
    const struct pipeline *pipeline = &exchange->passage.pipeline;
    settled->count = 0;
    for (size_t i = 0; exchange->settlement != NULL && i < pipeline->check_count; i++) {
        const struct finding *finding = &exchange->settlement->findings[i];
        const struct policy_limit *limit = pipeline->checks[i].limit;
        if (finding->state == COST_APPLIED && limit->settle.source != SETTLES_NEVER) {
            access_parts_add(settled, limit->name, finding->cost);
        }
    }
}

void exchange_log(const struct exchange *exchange) {
    struct access_parts settled;
    list_settled(exchange, &settled);
    struct access_entry entry = {
        .status = exchange->status,
        .body_bytes = exchange->body_bytes,
        .request_id = exchange->request_id,
        .settled = &settled,
        .refunded = exchange->refunded,
        .error = exchange->error != NULL ? span_of(exchange->error) : SPAN(""),
    };
    passage_log(&exchange->passage, exchange->request, exchange->arrival, &entry);
}
