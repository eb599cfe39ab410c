#include "pipeline/site.h"

#define SITE(limits, names)                                                                        \
    open_site("limits: {" limits "}\n"                                                             \
              "routes: [{match: /*, limits: [" names "], upstream: http://api.test}]")

static void a_refusal_says_when_to_retry(void **state) {
    (void)state;
    SITE("slow: {rate: 1/10s}", "slow");
    assert_call(FORWARDED, "/");
    assert_span_equal(response_field("retry-after"), "absent");
    assert_span_equal(response_field("content-type"), "absent");
    assert_span_equal(response_field("ratelimit"), "\"slow\";r=0;t=10;a=0;w=10");
    advance_ms(9400);
    assert_call(429, "/");
    assert_span_equal(request_outcome_word(site.pipeline.outcome), "limited");
    assert_span_equal(site.response.body,
                      "{\"message\":\"Too many requests\",\"retryAfterSec\":1}");
    assert_span_equal(response_field("retry-after"), "1");
    assert_span_equal(response_field("x-ratelimit-limit"), "1");
    assert_span_equal(response_field("x-ratelimit-remaining"), "0");
    assert_span_equal(response_field("x-ratelimit-reset"), "1800000010");
    assert_span_equal(response_field("ratelimit-policy"), "\"slow\";q=1;w=10");
}

static void a_cost_that_never_fits_has_no_wait(void **state) {
    (void)state;
    SITE("a: {rate: 3/2s, cost: {from: header:X-Cost, default: 2}}", "a");
    assert_call(429, "/", .headers = {"X-Cost: 4"});
    assert_span_equal(response_field("retry-after"), "absent");
    assert_body_holds("\"retryAfterSec\":null}");
    assert_call(429, "/", .headers = {"X-Cost: 18446744073709551617"});
    const char *bad[] = {"X-Cost: -1", "X-Cost: 1.5", "X-Cost: one", "X-Cost: +1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_call(400, "/", .headers = {bad[i]});
        assert_body_holds("needs header:X-Cost, but its value is not a whole number");
    }
    assert_call(FORWARDED, "/", .headers = {"X-Cost: 0"});
    assert_span_equal(response_field("x-ratelimit-remaining"), "3");
    assert_call(FORWARDED, "/");
    assert_span_equal(response_field("x-ratelimit-remaining"), "1");
}

static void the_headers_describe_the_tightest_limit(void **state) {
    (void)state;
    SITE("wide: 5/s, first: 1/s, longest: {rate: 1/min, status: 503, everywhere: true}",
         "wide, first");
    assert_call(FORWARDED, "/");
    assert_span_equal(site.pipeline.described->limit->name, "first");
    assert_call(503, "/");
    assert_span_equal(site.pipeline.described->limit->name, "longest");
    assert_span_equal(response_field("retry-after"), "60");
}

static void a_shadow_limit_only_reports(void **state) {
    (void)state;
    SITE("trial: {rate: 1/s, algorithm: leaky_bucket, queue: 1, key: header:K, missing: reject, "
         "shadow: true}",
         "trial");
    for (int i = 0; i < 3; i++) {
        assert_call(FORWARDED, "/", .headers = {"K: a"});
        assert_int_equal(site.response.fields.count, 0);
        assert_int_equal(site.needs[PIPELINE_NEEDS_WAIT], 0);
        assert_int_equal(site.pipeline.shadow_refuser != NULL, i == 2);
    }
    assert_call(FORWARDED, "/");
    assert_non_null(site.pipeline.shadow_refuser);
}

static void a_leaky_bucket_holds_a_request_until_its_turn(void **state) {
    (void)state;
    SITE("queue: {rate: 2/s, algorithm: leaky_bucket, queue: 2}", "queue");
    for (int i = 0; i < 3; i++) {
        assert_call(FORWARDED, "/");
        assert_int_equal(site.needs[PIPELINE_NEEDS_WAIT], i > 0);
        assert_int_equal(site.pipeline.delay_ns, i * 500 * MILLISECOND_NS);
    }
    assert_call(429, "/");
    assert_int_equal(site.pipeline.delay_ns, 0);
}

static void a_concurrency_limit_has_no_window(void **state) {
    (void)state;
    SITE("slots: {algorithm: concurrency, max: 2, cost: {from: header:X-Cost}}", "slots");
    assert_call(FORWARDED, "/", .headers = {"X-Cost: ignored"});
    assert_span_equal(response_field("ratelimit-policy"),
                      "\"slots\";q=2;qu=\"concurrent-requests\"");
}

static void the_longest_name_and_numbers_fit(void **state) {
    (void)state;
#define LONGEST "n123456789012345678901234567890123456789012345678901234567890123"
    SITE(LONGEST ": {rate: 1000000000000000/36500day, algorithm: fixed_window}", LONGEST);
    assert_call(FORWARDED, "/");
    assert_span_equal(response_field("x-ratelimit-limit"), "1000000000000000");
    assert_span_equal(response_field("ratelimit-policy"),
                      "\"" LONGEST "\";q=999999999999999;w=3153600000");
    assert_span_equal(response_field("x-ratelimit-reset"), "3153600000");
}

static void a_drivers_error_replaces_the_verdict(void **state) {
    (void)state;
    SITE("a: 1/s", "a");
    assert_call(FORWARDED, "/");
    assert_true(pipeline_replaces_response_field(&site.pipeline, SPAN("x-ratelimit-limit")));
    assert_false(pipeline_replaces_response_field(&site.pipeline, SPAN("RateLimit")));
    pipeline_fail(&site.pipeline, 503, REQUEST_SHED, "Too \"busy\"", 2);
    site.response = pipeline_response(&site.pipeline);
    assert_int_equal(site.response.status, 503);
    assert_span_equal(site.response.body, "{\"message\":\"Too \\\"busy\\\"\",\"retryAfterSec\":2}");
    assert_span_equal(response_field("retry-after"), "2");
    assert_span_equal(response_field("x-ratelimit-limit"), "absent");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_says_when_to_retry),
        cmocka_unit_test(a_cost_that_never_fits_has_no_wait),
        cmocka_unit_test(the_headers_describe_the_tightest_limit),
        cmocka_unit_test(a_shadow_limit_only_reports),
        cmocka_unit_test(a_leaky_bucket_holds_a_request_until_its_turn),
        cmocka_unit_test(a_concurrency_limit_has_no_window),
        cmocka_unit_test(the_longest_name_and_numbers_fit),
        cmocka_unit_test(a_drivers_error_replaces_the_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, close_site);
}
