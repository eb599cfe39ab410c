/* An exchange's line in the access log. */
#include "gateway/exchange.h"

void exchange_log(const struct exchange *exchange) {
    _Static_assert(ACCESS_RETRY_NEVER == RETRY_NEVER, "the log and the engine agree on never");
    const struct request *request = exchange->request;
    const struct pipeline *pipeline = &exchange->passage.pipeline;
    struct access_log *log = exchange->worker->access_log;
    char buffer[ADDRESS_TEXT_MAX];
    struct text ip = text_over(buffer, sizeof buffer);
    text_add_address(&ip, request->fault != NULL ? &request->peer.address : &pipeline->client);
    struct access_entry entry = {
        .arrival_wall_ns = exchange->arrival.wall_ns,
        .duration_ns = exchange->worker->loop->now.monotonic_ns - exchange->arrival.monotonic_ns,
        .ip = text_span(&ip),
        .method = request->head.method,
        .host = request->fault != NULL ? SPAN("") : request->head.host,
        .target =
            span_starts_with(request->head.target, SPAN("/")) ? request->head.target : SPAN(""),
        .version = request->version,
        .status = exchange->status,
        .body_bytes = exchange->body_bytes,
        .route = pipeline->route != NULL ? pipeline->route->name : SPAN(""),
        .outcome = request_outcome_word(pipeline->outcome),
        .request_id = exchange->request_id,
        .delay_ns = pipeline->delay_ns,
        .shadow = pipeline->shadow_refuser != NULL ? pipeline->shadow_refuser->name : SPAN(""),
        .user = pipeline->identity->user,
        .tenant = pipeline->identity->tenant,
        .api_key = pipeline->identity->api_key,
        .plan = pipeline->identity->plan,
        .error = exchange->error != NULL ? span_of(exchange->error) : SPAN(""),
    };
    if (pipeline->described != NULL) {
        entry.limit = pipeline->described->limit->name;
        entry.retry_after_ns = pipeline->numbers->retry_after_ns;
    }
    if (log->writer.format == ACCESS_COMBINED) {
        entry.referer = fields_value(request->head.fields, SPAN("Referer"));
        entry.user_agent = fields_value(request->head.fields, SPAN("User-Agent"));
    }
    access_log_add(log, &entry);
}
