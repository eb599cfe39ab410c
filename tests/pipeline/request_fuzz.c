/* The input is a request line, a host, a body and headers, one a line. */
#include "pipeline/site.h"

#include <stdlib.h>

#include "policy/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char policy[] =
    "trusted_proxies: 192.0.2.0/24\n"
    "cors: {origins: ['https://*.a.test']}\n"
    "auth: {jwt: {secret: s}, api_keys: []}\n"
    "limits:\n"
    "  a: {rate: 9/s, key: [ip, host, method, path, param:id, query:q, cookie:c, header:K]}\n"
    "  b: {rate: 9/s, key: [user, body:a.b], cost: {from: query:n}}\n"
    "routes:\n"
    "- {match: '/u/{id}/*', host: '*.test', limits: a, upstream: http://api.test}\n"
    "- {match: /*, auth: [jwt, api_key, anonymous], limits: [a, b], upstream: http://api.test}\n";

/* What is forwarded must be read as the same path if it comes round again. */
static void check_forwarded_path(void) {
    const struct pipeline *pipeline = &site.pipeline;
    span path = {0};
    span resolved = {0};
    char *buffer = arena_alloc(pipeline->arena, 2 * pipeline->target.length);
    INVARIANT(path_survey(pipeline->target, &path) != PATH_FRAGMENTED);
    INVARIANT(path_resolve(path, buffer, &resolved) && span_equal(resolved, path));
    INVARIANT(span_equal(path_normalise(path, buffer + path.length), pipeline->path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (site.policy == NULL) {
        open_site(policy);
    }
    char *text = strndup((const char *)data, size);
    char *rest = text;
    struct call call = {0};
    call.line = strsep(&rest, "\n");
    call.host = strsep(&rest, "\n");
    call.body = strsep(&rest, "\n");
    for (size_t i = 0; i < CALL_HEADERS_MAX; i++) {
        call.headers[i] = strsep(&rest, "\n");
    }
    advance_ms(1000);
    if (make_call(&call) == FORWARDED) {
        check_forwarded_path();
    }
    free(text);
    return 0;
}
