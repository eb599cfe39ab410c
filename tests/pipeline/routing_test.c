#include "pipeline/site.h"

#define TO_API "upstream: http://api.test}\n"

static void every_spelling_of_a_path_finds_its_route(void **state) {
    (void)state;
    open_site("routes:\n- {name: login, match: GET /auth/login, " TO_API "- {match: /*, " TO_API);
    /* What is sent, and what is forwarded if that differs. */
    const char *spellings[][2] = {
        {"/auth/login?a=/../b"},
        {"/AUTH/Login/"},
        {"//auth///login//"},
        {"/auth;v=1/login;jsessionid=2"},
        {"/auth/;x/%6cog%49n"},
        {"/auth/./login", "/auth/login"},
        {"/x/../Auth/login?q=%2e", "/Auth/login?q=%2e"},
        {"/../../auth/x/%2E%2e/login", "/auth/login"},
        {"/auth/login/x/.%2e", "/auth/login/"},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_call(FORWARDED, spellings[i][0]);
        assert_span_equal(site.pipeline.route->name, "login");
        assert_span_equal(site.pipeline.target, spellings[i][spellings[i][1] != NULL]);
    }
    const char *others[] = {"/auth%2Fother", "/auth/login/x", "/auth/.../login", "/%", "/",
                            "/.well-known",  "/a..b%2F..c"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_call(FORWARDED, others[i]);
        assert_span_equal(site.pipeline.route->name, "/*");
        assert_span_equal(site.pipeline.target, others[i]);
    }
}

static void a_path_that_servers_read_differently_gets_400(void **state) {
    (void)state;
    open_site("routes:\n- {match: /*, " TO_API);
    const char *targets[] = {"/a/..%2Fb", "/a%2f../b", "/a/..%5cb", "/a\\..\\b",
                             "/a/..;/b",  "/a/.;x",    "/a;../b",   "/a/%2e%2e%2fb",
                             "/a#b",      "/a?b#c",    "*",         "a/b"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        assert_call(400, targets[i]);
        assert_int_equal(site.pipeline.outcome, REQUEST_DENIED);
    }
}

static void methods_hosts_and_stars_narrow_a_route(void **state) {
    (void)state;
    open_site("routes:\n"
              "- {match: 'GET /u/{id}', host: [a.test, '*.b.test'], respond: {status: 201}}\n"
              "- {match: ['PUT, PATCH /a/*', /b], respond: {status: 202}}\n");
    assert_call(201, "HEAD /u/1", .host = "A.Test.:8080");
    assert_call(201, "/u/1", .host = "x.y.b.test");
    assert_call(404, "/u/1", .host = "b.test");
    assert_call(404, "POST /u/1");
    assert_call(404, "/u//");
    assert_span_equal(site.response.body, "{\"message\":\"No route matches this request\"}");
    assert_call(202, "PATCH /a");
    assert_call(202, "PUT /a/b/c");
    assert_call(202, "DELETE /b");
    assert_call(404, "PUT /ab");
}

static void respond_has_a_type_and_its_own_headers(void **state) {
    (void)state;
    open_site("routes:\n"
              "- {match: /json, respond: {body: '{\"ok\": true}'}}\n"
              "- {match: /text, respond: {status: 302, body: ok, headers: {Location: /json}}}\n");
    assert_call(200, "/json");
    assert_span_equal(response_field("content-type"), "application/json");
    assert_call(302, "/text");
    assert_span_equal(response_field("content-type"), "text/plain; charset=utf-8");
    assert_span_equal(response_field("location"), "/json");
    assert_span_equal(site.response.body, "ok");
}

static void assert_client(const char *expected) {
    struct address address;
    assert_true(address_parse(span_of(expected), &address));
    assert_memory_equal(&site.pipeline.client, &address, sizeof address);
}

static void forwarding_fields_are_read_from_the_right(void **state) {
    (void)state;
    open_site("trusted_proxies: 10.0.0.0/8\nroutes:\n- {match: /*, " TO_API);
    const char *cases[][3] = {
        {"198.51.100.7", "X-Forwarded-For: 203.0.113.9, 198.51.100.7, 10.0.0.2"},
        {"198.51.100.7", "X-Forwarded-For: 198.51.100.7:4711,", "x-forwarded-for: 10.0.0.2"},
        {"198.51.100.7", "X-Forwarded-For: 203.0.113.9", "X-Forwarded-For: ::ffff:198.51.100.7"},
        {"2001:db8::1", "X-Forwarded-For: [2001:DB8::1]:443"},
        {"10.0.0.3", "X-Forwarded-For: 10.0.0.3, 10.0.0.2"},
        {"10.0.0.2", "X-Forwarded-For: 203.0.113.9, unknown, 10.0.0.2"},
        {"10.0.0.1", "X_Forwarded_For: 203.0.113.9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CALL("/", .from = "10.0.0.1", .headers = {cases[i][1], cases[i][2]});
        assert_client(cases[i][0]);
        assert_true(site.pipeline.peer_trusted);
        assert_false(pipeline_suggests_trusted_proxies(&site.pipeline));
    }
    CALL("/", .from = "192.168.0.1", .headers = {"X-Forwarded-For: 203.0.113.9"});
    assert_client("192.168.0.1");
    assert_true(pipeline_suggests_trusted_proxies(&site.pipeline));
    CALL("/", .from = "198.51.100.7", .headers = {"X-Forwarded-For: 203.0.113.9"});
    assert_false(pipeline_suggests_trusted_proxies(&site.pipeline));
}

static void deny_wins_and_a_denial_spends_nothing(void **state) {
    (void)state;
    open_site("ip: {deny: [10.1.0.0/16]}\n"
              "limits: {all: {rate: 1/h, key: global, everywhere: true}}\n"
              "routes:\n- {match: /admin, ip: {allow: 10.0.0.0/8, deny: 10.2.0.1}, " TO_API);
    assert_call(403, "/admin", .from = "10.1.0.1");
    assert_call(403, "/other", .from = "::ffff:10.1.0.1");
    assert_call(403, "/admin", .from = "10.2.0.1");
    assert_call(403, "/admin", .from = "192.0.2.1");
    assert_call(403, "/admin", .from = "client.example");
    assert_call(404, "/other");
    assert_call(FORWARDED, "/admin", .from = "10.2.0.2");
}

#define FROM_APP "Origin: https://app.test"
#define WANTS_PUT "Access-Control-Request-Method: PUT"

static void preflights_are_free_and_refusals_readable(void **state) {
    (void)state;
    open_site("cors: {origins: ['https://App.test:443/', 'https://*.b.test'], credentials: true}\n"
              "limits: {a: 1/h}\nroutes:\n- {match: PUT /a, limits: a, " TO_API);
    assert_call(204, "OPTIONS /a",
                .headers = {FROM_APP, WANTS_PUT, "Access-Control-Request-Headers: x-api-key"});
    assert_span_equal(response_field("access-control-allow-methods"), "PUT");
    assert_span_equal(response_field("access-control-allow-headers"), "x-api-key");
    assert_span_equal(response_field("access-control-allow-credentials"), "true");
    assert_call(204, "OPTIONS /a", .headers = {"Origin: https://x.y.b.test", WANTS_PUT});
    const char *strangers[] = {"Origin: http://x.b.test", "Origin: https://xb.test",
                               "Origin: https://x.b.test:1", "Origin: null"};
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        assert_call(403, "OPTIONS /a", .headers = {strangers[i], WANTS_PUT});
        assert_span_equal(response_field("access-control-allow-origin"), "absent");
    }
    assert_call(FORWARDED, "PUT /a", .headers = {FROM_APP});
    assert_call(429, "PUT /a", .headers = {FROM_APP});
    assert_span_equal(response_field("access-control-allow-origin"), "https://app.test");
    assert_span_equal(response_field("vary"), "Origin");
    assert_true(span_starts_with(response_field("access-control-expose-headers"),
                                 SPAN("Retry-After, X-RateLimit-Limit")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_path_finds_its_route),
        cmocka_unit_test(a_path_that_servers_read_differently_gets_400),
        cmocka_unit_test(methods_hosts_and_stars_narrow_a_route),
        cmocka_unit_test(respond_has_a_type_and_its_own_headers),
        cmocka_unit_test(forwarding_fields_are_read_from_the_right),
        cmocka_unit_test(deny_wins_and_a_denial_spends_nothing),
        cmocka_unit_test(preflights_are_free_and_refusals_readable),
    };
    return cmocka_run_group_tests(tests, NULL, close_site);
}
