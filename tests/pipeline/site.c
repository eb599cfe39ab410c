#include "pipeline/site.h"

enum { LIMITS_MAX = 8 };

struct site site;
static struct table *tables[LIMITS_MAX];
static struct arena arena;

int close_site(void **state) {
    (void)state;
    for (size_t i = 0; site.policy != NULL && i < site.policy->limits.count; i++) {
        table_free(tables[i]);
    }
    policy_free(site.policy);
    verifier_free(site.keyring.verifier);
    signature_guard_free(site.keyring.guard);
    arena_release(&arena);
    site = (struct site){0};
    return 0;
}

void open_site(const char *yaml) {
    close_site(NULL);
    site.policy = policy_parse(span_of(yaml), "policy.yaml", stderr);
    INVARIANT(site.policy != NULL && site.policy->limits.count <= LIMITS_MAX);
    for (size_t i = 0; i < site.policy->limits.count; i++) {
        tables[i] = table_new(TABLE_DEFAULT_MEMORY, (struct hash_secret){1, 2});
    }
    site.keyring.verifier = verifier_new();
    site.keyring.guard = signature_guard_new();
    site.now = (struct instant){1000 * SECOND_NS, 1800000000 * SECOND_NS};
}

void advance_ms(int64_t milliseconds) {
    site.now.monotonic_ns += milliseconds * MILLISECOND_NS;
    site.now.wall_ns += milliseconds * MILLISECOND_NS;
}

static void decide(struct pipeline *pipeline) {
    struct check checks[LIMITS_MAX];
    for (size_t i = 0; i < pipeline->check_count; i++) {
        const struct pipeline_check *check = &pipeline->checks[i];
        struct key_hash hash = key_hash_start(tables[check->limit->index]);
        key_hash_add(&hash, 0, check->key);
        checks[i] = (struct check){.table = tables[check->limit->index],
                                   .rule = &check->rule->rule,
                                   .fingerprint = hash.fingerprint,
                                   .cost = check->cost,
                                   .shadow = check->limit->shadow};
    }
    pipeline->verdict =
        limit_decide(checks, pipeline->check_count, site.now, pipeline->outcomes, NULL);
}

static struct pipeline_request request_of(const struct call *call) {
    static struct field fields[CALL_HEADERS_MAX];
    struct pipeline_request request = {.method = SPAN("GET"),
                                       .host = span_of(call->host != NULL ? call->host : "a.test"),
                                       .target = span_of(call->line),
                                       .fields.items = fields,
                                       .identity = call->identity};
    if (strchr(call->line, ' ') != NULL) {
        request.method = span_cut(&request.target, ' ');
    }
    for (size_t i = 0; i < CALL_HEADERS_MAX && call->headers[i] != NULL; i++) {
        span rest = span_of(call->headers[i]);
        fields[i].name = span_cut(&rest, ':');
        fields[i].value = span_trim(rest);
        request.fields.count++;
    }
    const span from = span_of(call->from != NULL ? call->from : "192.0.2.1");
    if (!address_parse(from, &request.peer)) {
        request.peer_name = from;
    }
    return request;
}

unsigned make_call(const struct call *call) {
    struct pipeline *pipeline = &site.pipeline;
    arena_release(&arena);
    memset(site.needs, 0, sizeof site.needs);
    memset(pipeline, 0xa5, sizeof *pipeline);
    pipeline->request = request_of(call);
    pipeline_start(pipeline, site.policy, &arena);
    for (;;) {
        const enum pipeline_step step = pipeline_run(pipeline, &site.keyring, site.now);
        INVARIANT(site.needs[step]++ == 0);
        if (step == PIPELINE_NEEDS_DECISION) {
            decide(pipeline);
        } else if (step == PIPELINE_NEEDS_BODY) {
            pipeline->body = span_of(call->body != NULL ? call->body : "");
        } else if (step == PIPELINE_FORWARD || step == PIPELINE_ANSWER) {
            site.response = pipeline_response(pipeline);
            INVARIANT((step == PIPELINE_FORWARD) == (site.response.status == FORWARDED));
            return site.response.status;
        }
    }
}

span response_field(const char *name) {
    const struct field *field = fields_find(site.response.fields, span_of(name));
    return field != NULL ? field->value : SPAN("absent");
}

void assert_body_holds(const char *piece) {
    const span body = site.response.body;
    if (memmem(body.data, body.length, piece, strlen(piece)) == NULL) {
        fail_msg("\"%s\" is not in %.*s", piece, SPAN_ARGS(body));
    }
}
