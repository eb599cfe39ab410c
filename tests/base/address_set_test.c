#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/address_set.h"
#include "base/name_index.h"

static void assert_address_equal(const struct address *address, const char *expected) {
    char buffer[ADDRESS_TEXT_MAX];
    struct text text = text_over(buffer, sizeof buffer);
    text_add_address(&text, address);
    assert_span_equal(text_span(&text), expected);
}

static void ranges_read_in_every_form(void **state) {
    (void)state;
    const char *cases[][3] = {
        {"10.1.2.3/8", "10.0.0.0", "10.255.255.255"},
        {"192.0.2.7", "192.0.2.7", "192.0.2.7"},
        {"0.0.0.0/0", "0.0.0.0", "255.255.255.255"},
        {"172.16.0.0/12", "172.16.0.0", "172.31.255.255"},
        {"::ffff:10.0.0.0/104", "10.0.0.0", "10.255.255.255"},
        {"192.0.2.1 - 192.0.2.9", "192.0.2.1", "192.0.2.9"},
        {"2001:DB8::/33", "2001:db8::", "2001:db8:7fff:ffff:ffff:ffff:ffff:ffff"},
    };
    struct address_range range;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(address_range_parse(span_of(cases[i][0]), &range));
        assert_address_equal(&range.first, cases[i][1]);
        assert_address_equal(&range.last, cases[i][2]);
    }
    const char *bad[] = {"",       "10.0.0.0/33", "10.0.0.0/",         "10.0.0",
                         "::/129", "a.test",      "10.0.0.2-10.0.0.1", "::1-10.0.0.1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(address_range_parse(span_of(bad[i]), &range));
    }
}

static void ports_brackets_and_zones_are_dropped(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"192.0.2.1:443", "192.0.2.1"}, {"[::1]:80", "::1"}, {"\"[2001:db8::1]\"", "2001:db8::1"},
        {"fe80::1%eth0", "fe80::1"},    {"::1", "::1"},      {"1::80", "1::80"}};
    struct address address;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(address_parse_loosely(span_of(cases[i][0]), &address));
        assert_address_equal(&address, cases[i][1]);
    }
    const char *bad[] = {"unknown", "[::1", "[::1]x", "192.0.2.1:x", "010.0.0.1", "\""};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(address_parse_loosely(span_of(bad[i]), &address));
    }
}

static void a_range_of_one_family_holds_none_of_the_other(void **state) {
    (void)state;
    struct arena arena = {0};
    struct address_range range;
    struct address_set set;
    struct address ipv4;
    assert_true(address_range_parse(SPAN("::/0"), &range));
    assert_true(address_parse(SPAN("192.0.2.1"), &ipv4));
    assert_true(address_set_build(&set, &arena, &range, 1));
    assert_true(address_set_contains(&set, &range.first));
    assert_true(address_set_contains(&set, &range.last));
    assert_false(address_set_contains(&set, &ipv4));
    arena_release(&arena);
}

static struct address_range random_range(unsigned *seed, bool single) {
    char text[64];
    const int high = rand_r(seed) % 4 * 60;
    const int low = rand_r(seed) % 256;
    const int shorter = single ? 0 : rand_r(seed) % 5;
    if (rand_r(seed) % 2 == 0) {
        snprintf(text, sizeof text, "%d.0.0.%d/%d", high, low, 32 - shorter);
    } else {
        snprintf(text, sizeof text, "%x00::%x/%d", high, low, 128 - shorter);
    }
    struct address_range range;
    assert_true(address_range_parse(span_of(text), &range));
    return range;
}

static void a_set_agrees_with_a_scan_of_its_ranges(void **state) {
    (void)state;
    unsigned seed = 1;
    struct address_range ranges[200];
    for (size_t count = 0; count < COUNT_OF(ranges); count++) {
        for (size_t i = 0; i < count; i++) {
            ranges[i] = random_range(&seed, false);
        }
        struct arena arena = {0};
        struct address_set set;
        assert_true(address_set_build(&set, &arena, ranges, count));
        for (int trial = 0; trial < 200; trial++) {
            const struct address address = random_range(&seed, true).first;
            bool expected = false;
            for (size_t i = 0; i < count; i++) {
                expected |= memcmp(&ranges[i].first, &address, sizeof address) <= 0 &&
                            memcmp(&address, &ranges[i].last, sizeof address) <= 0;
            }
            assert_int_equal(address_set_contains(&set, &address), expected);
        }
        arena_release(&arena);
    }
}

static void an_index_finds_every_name_as_it_grows(void **state) {
    (void)state;
    static char names[1000][24];
    struct arena arena = {0};
    struct name_index exact = {0};
    struct name_index folded = {.ignores_case = true};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "long-name-%zu", i);
        assert_null(name_index_find(&exact, span_of(names[i])));
        assert_true(name_index_add(&exact, &arena, span_of(names[i]), names[i]));
        assert_true(name_index_add(&folded, &arena, span_of(names[i]), names[i]));
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_ptr_equal(name_index_find(&exact, span_of(names[i])), names[i]);
    }
    assert_null(name_index_find(&exact, SPAN("LONG-NAME-7")));
    assert_ptr_equal(name_index_find(&folded, SPAN("LONG-NAME-7")), names[7]);
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_read_in_every_form),
        cmocka_unit_test(ports_brackets_and_zones_are_dropped),
        cmocka_unit_test(a_range_of_one_family_holds_none_of_the_other),
        cmocka_unit_test(a_set_agrees_with_a_scan_of_its_ranges),
        cmocka_unit_test(an_index_finds_every_name_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
