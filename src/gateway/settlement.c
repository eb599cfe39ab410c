#include "gateway/settlement.h"

#include "pipeline/json_scan.h"

static const struct policy_limit *limit_at(const struct settlement *settlement, size_t index) {
    return settlement->passage->pipeline.checks[index].limit;
}

static size_t count_of(const struct settlement *settlement) {
    return settlement->passage->pipeline.check_count;
}

/* 7.0 is a whole number too, and is how some languages write one. */
static void offer(struct finding *finding, span text) {
    uint64_t cost = 0;
    uint64_t fraction = 0;
    if (finding->state != COST_APPLIED && span_to_u64(span_cut(&text, '.'), &cost) &&
        (text.length == 0 || (span_to_u64(text, &fraction) && fraction == 0))) {
        *finding = (struct finding){COST_FOUND, cost};
    }
}

static void on_document(struct documents *documents, span text) {
    struct settlement *settlement = OWNER_OF(documents, struct settlement, documents);
    for (size_t i = 0; i < count_of(settlement); i++) {
        const struct policy_settle *settle = &limit_at(settlement, i)->settle;
        struct field_values values = {0};
        if (settle->source == SETTLES_BY_JSON && json_scan(text, settle->name, &values) &&
            values.count == 1) {
            offer(&settlement->findings[i], values.items[0]);
        }
    }
}

struct settlement *settlement_new(struct passage *passage) {
    const struct pipeline *pipeline = &passage->pipeline;
    bool wanted = false;
    bool reads_body = false;
    for (size_t i = 0; i < pipeline->check_count; i++) {
        const struct policy_limit *limit = pipeline->checks[i].limit;
        wanted |= limit->refund != NULL || limit->settle.source != SETTLES_NEVER;
        reads_body |= limit->settle.source == SETTLES_BY_JSON;
    }
    const size_t size = sizeof(struct settlement) + pipeline->check_count * sizeof(struct finding);
    struct settlement *settlement = wanted ? arena_calloc(pipeline->arena, 1, size) : NULL;
    if (settlement != NULL) {
        settlement->passage = passage;
        settlement->reads_body = reads_body;
        settlement->documents.pool = &passage->worker->loop->buffers;
        settlement->documents.all_kept_bytes = &passage->worker->board->metered_bytes;
        settlement->documents.on_document = on_document;
    }
    return settlement;
}

static void apply_findings(struct settlement *settlement) {
    for (size_t i = 0; i < count_of(settlement); i++) {
        struct finding *finding = &settlement->findings[i];
        if (finding->state == COST_FOUND) {
            finding->state = COST_APPLIED;
            passage_settle(settlement->passage, i, finding->cost);
        }
    }
}

static void look_in_fields(struct settlement *settlement, struct fields fields) {
    for (size_t i = 0; i < count_of(settlement); i++) {
        const struct policy_settle *settle = &limit_at(settlement, i)->settle;
        if (settle->source == SETTLES_BY_HEADER) {
            offer(&settlement->findings[i], fields_value(fields, settle->name));
        }
    }
}

/* Applied before the client has the head, so that its next request already sees the change. */
void settlement_head(struct settlement *settlement, const struct head *response) {
    settlement->answered = true;
    look_in_fields(settlement, response->fields);
    for (size_t i = 0; i < count_of(settlement); i++) {
        const struct policy_settle *settle = &limit_at(settlement, i)->settle;
        if (settle->source == SETTLES_BY_HEADER && response->content_length != LENGTH_UNSTATED &&
            span_equal_folded(settle->name, SPAN("Content-Length"))) {
            settlement->findings[i] = (struct finding){
                COST_FOUND, response->has_body ? (uint64_t)response->content_length : 0};
        }
        if (status_set_has(limit_at(settlement, i)->refund, response->status)) {
            settlement->findings[i] = (struct finding){COST_FOUND, 0};
        }
    }
    apply_findings(settlement);
    settlement->reads_body &= response->has_body && !response->is_websocket;
    if (settlement->reads_body) {
        documents_begin(&settlement->documents, response);
    }
}

void settlement_data(struct settlement *settlement, span bytes) {
    if (settlement->reads_body) {
        documents_add(&settlement->documents, bytes);
    }
}

void settlement_trailers(struct settlement *settlement, struct fields trailers) {
    look_in_fields(settlement, trailers);
}

void settlement_close(struct settlement *settlement) {
    documents_end(&settlement->documents);
    documents_release(&settlement->documents);
    apply_findings(settlement);
    for (size_t i = 0; settlement->answered && i < count_of(settlement); i++) {
        if (settlement->findings[i].state == COST_UNKNOWN &&
            limit_at(settlement, i)->settle.source != SETTLES_NEVER) {
            settlement->passage->charge.checks[i].ledger->unsettled++;
        }
    }
}
