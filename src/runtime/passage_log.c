/* A passage's line in the access log. */
#include "pipeline/key.h"
#include "runtime/passage.h"

/* Under the tables' secret, so that a guess cannot be tried against the log. */
static uint64_t disguise(const struct passage *passage, span value) {
    struct key_hash hash = key_hash_start(passage->view->generation->ledgers[0]->table);
    key_hash_add(&hash, 'L', value);
    return hash.fingerprint;
}

/* What a replay needs of the headers, query and body, which the line leaves out. */
static void list_parts(const struct passage *passage, struct access_parts *keys,
                       struct access_parts *costs) {
    const struct pipeline *pipeline = &passage->pipeline;
    keys->count = 0;
    costs->count = 0;
    for (size_t i = 0; i < pipeline->check_count; i++) {
        const struct policy_limit *limit = pipeline->checks[i].limit;
        span rest = pipeline->checks[i].key;
        for (size_t j = 0; j < limit->key.count; j++) {
            const struct key_piece piece = key_take_piece(&rest, j + 1 == limit->key.count);
            if (piece.space == KEY_SPACE_VALUE && part_is_private(&limit->key.items[j])) {
                access_parts_add(keys, limit->key.items[j].label, disguise(passage, piece.value));
            }
        }
        if (limit->cost.from != NULL && pipeline->checks[i].cost != limit->cost.amount) {
            access_parts_add(costs, limit->cost.from->label, pipeline->checks[i].cost);
        }
    }
}

void passage_log(const struct passage *passage, const struct request *request,
                 struct instant arrival, struct access_entry *entry) {
    _Static_assert(ACCESS_RETRY_NEVER == RETRY_NEVER, "the log and the engine agree on never");
    const struct pipeline *pipeline = &passage->pipeline;
    struct access_log *log = passage->worker->access_log;
    char buffer[ADDRESS_TEXT_MAX];
    struct text ip = text_over(buffer, sizeof buffer);
    text_add_address(&ip, request->fault != NULL ? &request->peer.address : &pipeline->client);
    struct access_parts keys;
    struct access_parts costs;
    list_parts(passage, &keys, &costs);
    entry->arrival_wall_ns = arrival.wall_ns;
    entry->duration_ns = passage->worker->loop->now.monotonic_ns - arrival.monotonic_ns;
    entry->ip = text_span(&ip);
    entry->method = pipeline->request.method;
    entry->host = request->fault != NULL ? SPAN("") : pipeline->request.host;
    entry->target =
        span_starts_with(pipeline->request.target, SPAN("/")) ? pipeline->request.target : SPAN("");
    entry->version = request->version;
    entry->route = pipeline->route != NULL ? pipeline->route->name : SPAN("");
    entry->outcome = request_outcome_word(pipeline->outcome);
    entry->delay_ns = pipeline->delay_ns;
    entry->shadow = pipeline->shadow_refuser != NULL ? pipeline->shadow_refuser->name : SPAN("");
    entry->user = pipeline->identity->user;
    entry->tenant = pipeline->identity->tenant;
    entry->api_key = pipeline->identity->api_key;
    entry->plan = pipeline->identity->plan;
    entry->keys = &keys;
    entry->costs = &costs;
    entry->refunded = entry->refunded || pipeline->outcome == REQUEST_SHED;
    if (pipeline->described != NULL) {
        entry->limit = pipeline->described->limit->name;
        entry->retry_after_ns = pipeline->numbers->retry_after_ns;
    }
    if (log->writer.format == ACCESS_COMBINED) {
        entry->referer = fields_value(request->head.fields, SPAN("Referer"));
        entry->user_agent = fields_value(request->head.fields, SPAN("User-Agent"));
    }
    access_log_add(log, entry);
}
