/* The index against a scan of the patterns, over a world small enough to try every request. */
#include "support/unit.h"

#include <stdlib.h>

#include "policy/path.h"
#include "policy/route_index.h"

static const char *const pattern_methods[] = {"", "GET", "HEAD", "POST"};
static const char *const pattern_hosts[] = {"", "", "a.test", "*.test", "*.a.test"};
static const char *const pattern_paths[] = {"",      "/a",    "/b",     "/{}",   "/a/a",
                                            "/a/{}", "/{}/b", "/{}/{}", "/a/b/a"};
static const char *const methods[] = {"GET", "HEAD", "POST", "PUT"};
static const char *const hosts[] = {"", "a.test", "b.test", "b.a.test", "test"};
static const char *const paths[] = {"",     "/a",   "/b",   "/c",     "/a/a",   "/a/b",    "/a/c",
                                    "/b/b", "/c/b", "/c/c", "/a/b/a", "/c/c/c", "/a/b/a/c"};

#define PICK(choices) span_of((choices)[(size_t)rand_r(&seed) % COUNT_OF(choices)])

static bool path_matches(const struct route_pattern *pattern, span path) {
    for (span rest = pattern->path; rest.length > 0;) {
        const span expected = path_take_segment(&rest);
        if (path.length == 0 || (!span_equal(path_take_segment(&path), expected) &&
                                 !span_equal(expected, SPAN(PATTERN_PARAMETER)))) {
            return false;
        }
    }
    return pattern->open || path.length == 0;
}

static bool matches(const struct route_pattern *pattern, span method, span host, span path) {
    const span suffix = span_after(pattern->host, span_starts_with(pattern->host, SPAN("*")));
    const bool host_matches =
        pattern->host.length == 0 || span_equal(pattern->host, host) ||
        (suffix.length < pattern->host.length && host.length > suffix.length &&
         span_equal(span_after(host, host.length - suffix.length), suffix));
    const bool method_matches =
        pattern->method.length == 0 || span_equal(pattern->method, method) ||
        (span_equal(pattern->method, SPAN("GET")) && span_equal(method, SPAN("HEAD")));
    return host_matches && method_matches && path_matches(pattern, path);
}

static void try_every_request(const struct route_index *index, const struct route_pattern *patterns,
                              const bool *covered, size_t count) {
    for (size_t i = 0; i < COUNT_OF(methods) * COUNT_OF(hosts) * COUNT_OF(paths); i++) {
        const span method = span_of(methods[i % COUNT_OF(methods)]);
        const span host = span_of(hosts[i / COUNT_OF(methods) % COUNT_OF(hosts)]);
        const span path = span_of(paths[i / COUNT_OF(methods) / COUNT_OF(hosts)]);
        size_t first = 0;
        while (first < count && !matches(&patterns[first], method, host, path)) {
            first++;
        }
        assert_ptr_equal(route_index_match(index, method, host, path),
                         first < count ? &patterns[first] : NULL);
        assert_false(first < count && covered[first]);
    }
}

static void the_first_match_wins_and_a_covered_pattern_never_does(void **state) {
    (void)state;
    unsigned seed = 1;
    size_t covered_count = 0;
    for (int trial = 0; trial < 500; trial++) {
        struct arena arena = {0};
        struct route_index index = {0};
        struct route_pattern patterns[16];
        bool covered[COUNT_OF(patterns)];
        for (size_t i = 0; i < COUNT_OF(patterns); i++) {
            patterns[i] = (struct route_pattern){.open = rand_r(&seed) % 4 == 0};
            patterns[i].method = PICK(pattern_methods);
            patterns[i].host = PICK(pattern_hosts);
            patterns[i].path = PICK(pattern_paths);
            covered[i] = route_index_cover(&index, &patterns[i]) != NULL;
            covered_count += covered[i];
            assert_true(route_index_add(&index, &arena, &patterns[i]));
            assert_non_null(route_index_cover(&index, &patterns[i]));
        }
        try_every_request(&index, patterns, covered, COUNT_OF(patterns));
        arena_release(&arena);
    }
    assert_true(covered_count > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_match_wins_and_a_covered_pattern_never_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
