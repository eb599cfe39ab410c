/* An exchange's line in the access log. */
#include "gateway/exchange.h"
#include "pipeline/key.h"

/* Under the tables' secret, so that a guess cannot be tried against the log. */
static uint64_t disguise(const struct exchange *exchange, span value) {
    struct key_hash hash = key_hash_start(exchange->passage.view->generation->ledgers[0]->table);
    key_hash_add(&hash, 'L', value);
    return hash.fingerprint;
}

/* What a replay needs of the headers, query and body, which the line leaves out. */
static void list_parts(const struct exchange *exchange, struct access_parts *keys,
                       struct access_parts *costs) {
    const struct pipeline *pipeline = &exchange->passage.pipeline;
    keys->count = 0;
    costs->count = 0;
    for (size_t i = 0; i < pipeline->check_count; i++) {
        const struct policy_limit *limit = pipeline->checks[i].limit;
        span rest = pipeline->checks[i].key;
        for (size_t j = 0; j < limit->key.count; j++) {
            const struct key_piece piece = key_take_piece(&rest, j + 1 == limit->key.count);
            if (piece.space == KEY_SPACE_VALUE && part_is_private(&limit->key.items[j])) {
                access_parts_add(keys, limit->key.items[j].label, disguise(exchange, piece.value));
            }
        }
        if (limit->cost.from != NULL && pipeline->checks[i].cost != limit->cost.amount) {
            access_parts_add(costs, limit->cost.from->label, pipeline->checks[i].cost);
        }
    }
}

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
    _Static_assert(ACCESS_RETRY_NEVER == RETRY_NEVER, "the log and the engine agree on never");
    const struct request *request = exchange->request;
    const struct pipeline *pipeline = &exchange->passage.pipeline;
    struct access_log *log = exchange->worker->access_log;
    char buffer[ADDRESS_TEXT_MAX];
    struct text ip = text_over(buffer, sizeof buffer);
    text_add_address(&ip, request->fault != NULL ? &request->peer.address : &pipeline->client);
    struct access_parts keys;
    struct access_parts costs;
    struct access_parts settled;
    list_parts(exchange, &keys, &costs);
    list_settled(exchange, &settled);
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
        .keys = &keys,
        .costs = &costs,
        .settled = &settled,
        .refunded = exchange->refunded || pipeline->outcome == REQUEST_SHED,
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
