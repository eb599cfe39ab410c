#include "policy/reading.h"

#include <stdlib.h>

static void absent_settings_have_their_defaults(void **state) {
    (void)state;
    const struct policy *policy = read_valid("limits: {a: {rate: 5/s}}\n" ONE_ROUTE);
    assert_span_equal(policy->listen.items[0].host, "127.0.0.1");
    assert_int_equal(policy->listen.items[0].port, 8080);
    assert_int_equal(policy->ipv6_prefix, 56);
    assert_int_equal(policy->timeouts.idle_ns, 75 * SECOND_NS);
    assert_int_equal(policy->max_held, 10000);
    assert_int_equal(policy->log.target, LOG_TO_STDOUT);
    const struct policy_limit *limit = policy->limits.items;
    assert_int_equal(limit->key.items[0].kind, PART_IP);
    assert_int_equal(limit->own.rule.capacity, 5);
    assert_int_equal(limit->status, 429);
    assert_int_equal(limit->memory, 256 << 20);
    assert_span_equal(policy->routes.items[0].name, "/*");
}

static void a_file_reads_as_people_save_and_type_it(void **state) {
    (void)state;
    const struct policy *policy = read_valid("\xef\xbb\xbf---\r\n"
                                             "Workers: \"2\"\r\n\r\n"
                                             "LOG: {access: OFF, format: Combined}\r\n"
                                             "max_held: 20_000\r\n"
                                             "limits:\r\n"
                                             "  Per-IP:\r\n"
                                             "    Rate: 100 per Minute\r\n"
                                             "    burst: 20.0\r\n"
                                             "    key: [IP, header: X-Key]\r\n"
                                             "    memory: 1.5 gb\r\n"
                                             "    shadow: Yes\r\n"
                                             "routes:\r\n"
                                             "  - match: get /A/\r\n"
                                             "    limits: per-ip\r\n"
                                             "    respond:\r\n"
                                             "---");
    assert_int_equal(policy->workers, 2);
    assert_int_equal(policy->log.target, LOG_OFF);
    assert_int_equal(policy->log.format, LOG_STYLE_COMBINED);
    assert_int_equal(policy->max_held, 20000);
    const struct policy_limit *limit = policy->routes.items[0].limits.items[0];
    assert_int_equal(limit->own.rule.capacity, 20);
    assert_span_equal(limit->key.items[1].label, "header:X-Key");
    assert_int_equal(limit->memory, 1536 << 20);
    assert_true(limit->shadow);
    assert_non_null(route_index_match(&policy->routes.index, SPAN("GET"), SPAN(""), SPAN("/a")));
}

static void listeners_take_names_and_both_families(void **state) {
    (void)state;
    const struct policy *policy =
        read_valid("listen: [localhost:1, '[::1]:80', ':8080', {address: 0.0.0.0:0}]\n" ONE_ROUTE);
    const char *hosts[] = {"localhost", "::1", "", "0.0.0.0"};
    const int ports[] = {1, 80, 8080, 0};
    assert_int_equal(policy->listen.count, COUNT_OF(hosts));
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        assert_span_equal(policy->listen.items[i].host, hosts[i]);
        assert_int_equal(policy->listen.items[i].port, ports[i]);
    }
}

static void variables_are_text_and_never_yaml(void **state) {
    (void)state;
    setenv("TEST_BODY", "a}, status: 500 # ${X}", 1);
    const struct policy *policy =
        read_valid("workers: ${TEST_UNSET:-3} # ${NOT_READ}\n"
                   "routes: [{match: /*, respond: {body: \"${TEST_BODY} $${kept} $5\"}}]");
    assert_int_equal(policy->workers, 3);
    assert_span_equal(policy->routes.items[0].respond->body, "a}, status: 500 # ${X} ${kept} $5");
}

static void aliases_and_merge_keys_share_settings(void **state) {
    (void)state;
    const struct policy *policy = read_valid("limits:\n"
                                             "  a: &base {rate: 5/s, burst: 7, key: global}\n"
                                             "  b: {burst: 9, <<: *base}\n"
                                             "  c: *base\n" ONE_ROUTE);
    assert_int_equal(policy->limits.items[1].own.rule.capacity, 9);
    assert_int_equal(policy->limits.items[1].key.items[0].kind, PART_GLOBAL);
    assert_int_equal(policy->limits.items[2].own.rule.capacity, 7);
}

static void a_plan_inherits_what_it_leaves_out(void **state) {
    (void)state;
    const struct policy *policy =
        read_valid("limits: {a: {rate: 5/s, burst: 20, plans: {big: {burst: 40}, fast: 9/s, "
                   "staff: Unlimited}}}\n" ONE_ROUTE);
    const struct policy_limit *limit = policy->limits.items;
    assert_int_equal(limit_rule_for(limit, SPAN("BIG"))->rule.capacity, 40);
    assert_int_equal(limit_rule_for(limit, SPAN("big"))->rule.rate.count, 5);
    assert_int_equal(limit_rule_for(limit, SPAN("fast"))->rule.capacity, 20);
    assert_true(limit_rule_for(limit, SPAN("staff"))->unlimited);
    assert_ptr_equal(limit_rule_for(limit, SPAN("other")), &limit->own);
}

static void routes_that_name_one_url_share_an_upstream(void **state) {
    (void)state;
    const struct policy *policy = read_valid("upstreams: {api: http://a.test}\n"
                                             "routes:\n"
                                             "- {match: /a, upstream: http://b.test:81}\n"
                                             "- {match: /b, upstream: api}\n"
                                             "- {match: /c, upstream: http://b.test:81}\n");
    assert_int_equal(policy->upstreams.count, 2);
    assert_int_equal(policy->routes.items[1].upstream->index, 0);
    assert_ptr_equal(policy->routes.items[0].upstream, policy->routes.items[2].upstream);
}

static void an_address_file_has_comments_and_any_line_ending(void **state) {
    (void)state;
    write_file("deny.txt", "\xef\xbb\xbf# list\r\n10.0.0.0/8 ; SBL1\r\n\r\n ::1, 192.0.2.1\r::2");
    const struct policy *policy = read_valid("ip: {deny: [{file: deny.txt}, '::3']}\n" ONE_ROUTE);
    assert_int_equal(policy->ip.deny.count, 5);
    write_file("deny.txt", "10.0.0.1\r\n  10.0.0.256\n");
    assert_holds(faults_of("ip: {deny: {file: deny.txt}}\n" ONE_ROUTE),
                 "deny.txt:2:3: \"10.0.0.256\" is not an address");
}

#define HASH "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"

static void a_file_of_keys_can_be_read_again(void **state) {
    (void)state;
    write_file("keys.yaml", "");
    const struct policy *policy = read_valid("auth: {api_keys: {file: keys.yaml}}\n" ONE_ROUTE);
    assert_int_equal(api_keys_count(policy->auth.api_keys), 0);

    write_file("keys.yaml", "- {id: a, sha256: " HASH ", tenant: acme, scopes: [x, y]}");
    struct api_keys *keys = api_keys_load(policy->auth.api_keys_file.data, stderr);
    struct digest hash;
    assert_true(digest_of(SPAN("test"), &hash));
    assert_span_equal(api_keys_find(keys, &hash)->tenant, "acme");
    assert_true(identity_has_scope(api_keys_find(keys, &hash), SPAN("y")));
    api_keys_free(keys);

    write_file("keys.yaml", "- {id: a}");
    assert_holds(faults_of("auth: {api_keys: {file: keys.yaml}}\n" ONE_ROUTE),
                 "keys.yaml:1:3: an API key needs \"sha256\"");
}

static void flags_make_a_policy_and_faults_name_them(void **state) {
    (void)state;
    struct policy_flags flags = {"localhost:3000", "5/s", "20", "ip,header:X-Key", NULL};
    struct policy *policy = policy_from_flags(&flags, stderr);
    const struct policy_limit *limit = policy->routes.items[0].limits.items[0];
    assert_int_equal(limit->own.rule.capacity, 20);
    assert_int_equal(limit->key.count, 2);
    assert_int_equal(policy->listen.items[0].port, 8080);
    policy_free(policy);

    char faults[2000] = "";
    FILE *errors = fmemopen(faults, sizeof faults, "w");
    flags = (struct policy_flags){"ftp://a", "fast", "-1", "user", "nowhere"};
    assert_null(policy_from_flags(&flags, errors));
    fclose(errors);
    const char *named[] = {"--upstream: ", "--rate: ", "--burst: ", "--key: ", "--listen: "};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        assert_holds(faults, named[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_settings_have_their_defaults),
        cmocka_unit_test(a_file_reads_as_people_save_and_type_it),
        cmocka_unit_test(listeners_take_names_and_both_families),
        cmocka_unit_test(variables_are_text_and_never_yaml),
        cmocka_unit_test(aliases_and_merge_keys_share_settings),
        cmocka_unit_test(a_plan_inherits_what_it_leaves_out),
        cmocka_unit_test(routes_that_name_one_url_share_an_upstream),
        cmocka_unit_test(an_address_file_has_comments_and_any_line_ending),
        cmocka_unit_test(a_file_of_keys_can_be_read_again),
        cmocka_unit_test(flags_make_a_policy_and_faults_name_them),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
