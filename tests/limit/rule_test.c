#include "limit/rig.h"

static void assert_mentions(const char *message, const char *words) {
    if (strstr(message, words) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", message, words);
    }
}

static void rates_read_as_people_write_them(void **state) {
    (void)state;
    const struct {
        const char *text;
        struct rate rate;
    } cases[] = {
        {"5/s", {5, 1, SECOND_US, CALENDAR_NONE}},
        {" 5 / SEC ", {5, 1, SECOND_US, CALENDAR_NONE}},
        {"0.5/s", {5, 10, SECOND_US, CALENDAR_NONE}},
        {".250/s", {25, 100, SECOND_US, CALENDAR_NONE}},
        {"5.0/15 min", {5, 1, 900 * SECOND_US, CALENDAR_NONE}},
        {"30r/m", {30, 1, 60 * SECOND_US, CALENDAR_NONE}},
        {"100 Requests per 1h30m", {100, 1, 5400 * SECOND_US, CALENDAR_NONE}},
        {"100 per minute", {100, 1, 60 * SECOND_US, CALENDAR_NONE}},
        {"1/1.5ms", {1, 1, 1500, CALENDAR_NONE}},
        {"100/day", {100, 1, DAY_US, CALENDAR_DAY}},
        {"100/24h", {100, 1, DAY_US, CALENDAR_NONE}},
        {"100/2days", {100, 1, 2 * DAY_US, CALENDAR_NONE}},
        {"0/1 week", {0, 1, 7 * DAY_US, CALENDAR_WEEK}},
        {"1000/Month", {1000, 1, 30 * DAY_US, CALENDAR_MONTH}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct rate rate = settings_of(ALGORITHM_DEFAULT, cases[i].text, -1).rate;
        assert_int_equal(rate.count, cases[i].rate.count);
        assert_int_equal(rate.divisor, cases[i].rate.divisor);
        assert_int_equal(rate.period_us, cases[i].rate.period_us);
        assert_int_equal(rate.calendar, cases[i].rate.calendar);
    }
}

static void bad_rates_say_what_would_be_right(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"", "COUNT/PERIOD"},         {"5", "COUNT/PERIOD"},
        {"-5/s", "COUNT/PERIOD"},     {"1,000/s", "10000/day"},
        {"5/", "COUNT/PERIOD"},       {"5/s s", "COUNT/PERIOD"},
        {"5/10", "needs a unit"},     {"5/fortnight", "not a unit"},
        {"5/0s", "period of 0"},      {"5/0.5us", "too fine"},
        {"5/99999days", "100 years"}, {"99999999999999999999999/s", "exact range"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rate rate;
        struct error error;
        assert_false(rate_parse(span_of(cases[i][0]), &rate, &error));
        assert_mentions(error.message, cases[i][1]);
    }
}

static void durations_need_a_number_and_a_unit(void **state) {
    (void)state;
    int64_t duration_ns = -1;
    struct error error;
    assert_true(duration_parse(SPAN("0"), &duration_ns, &error));
    assert_int_equal(duration_ns, 0);
    assert_true(duration_parse(SPAN("1H 0.5 seconds"), &duration_ns, &error));
    assert_int_equal(duration_ns, 3600500 * MILLISECOND_NS);
    assert_true(duration_parse(SPAN("1000000000s"), &duration_ns, &error));
    assert_int_equal(duration_ns, 1000000000 * SECOND_NS);
    const char *const bad[] = {"", "10", "s", "-1s", "1s2", "1e3s", "9999999999999999999999us"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(duration_parse(span_of(bad[i]), &duration_ns, &error));
    }
}

static void assert_rule(struct rule rule, enum algorithm algorithm, uint64_t capacity,
                        uint64_t quota, uint64_t window_s) {
    assert_int_equal(rule.terms.algorithm, algorithm);
    assert_int_equal(rule.capacity, capacity);
    assert_int_equal(rule.quota, quota);
    assert_int_equal(rule.window_s, window_s);
}

static void defaults_are_what_people_mean(void **state) {
    (void)state;
    assert_rule(rule_of(ALGORITHM_DEFAULT, "2.5/s", -1), ALGORITHM_TOKEN_BUCKET, 3, 5, 2);
    assert_rule(rule_of(ALGORITHM_DEFAULT, "5/100ms", 20), ALGORITHM_TOKEN_BUCKET, 20, 50, 1);
    assert_rule(rule_of(ALGORITHM_DEFAULT, "100/day", -1), ALGORITHM_FIXED_WINDOW, 100, 100, 86400);
    assert_rule(rule_of(ALGORITHM_DEFAULT, "100/day", 5), ALGORITHM_TOKEN_BUCKET, 5, 100, 86400);
    assert_rule(rule_of(ALGORITHM_LEAKY_BUCKET, "2/s", 50), ALGORITHM_LEAKY_BUCKET, 51, 2, 1);
    assert_rule(rule_of(ALGORITHM_CONCURRENCY, NULL, 2), ALGORITHM_CONCURRENCY, 2, 2, 0);
}

static void a_bad_rule_names_its_setting(void **state) {
    (void)state;
    const struct {
        struct rule_settings settings;
        const char *setting, *words;
    } cases[] = {
        {settings_of(ALGORITHM_DEFAULT, NULL, -1), "rate", "needs a rate"},
        {settings_of(ALGORITHM_DEFAULT, "5/s", 0), "burst", "admits nothing"},
        {settings_of(ALGORITHM_DEFAULT, "1/day", 1000000), "burst", "100 years"},
        {settings_of(ALGORITHM_DEFAULT, "10000000019/s", -1), "rate", "exact range"},
        {settings_of(ALGORITHM_FIXED_WINDOW, "5/s", 5), "burst", "for token_bucket"},
        {settings_of(ALGORITHM_SLIDING_LOG, "0.5/s", -1), "rate", "whole count"},
        {settings_of(ALGORITHM_SLIDING_WINDOW, "5000000000/s", -1), "rate", "4000000000"},
        {settings_of(ALGORITHM_CONCURRENCY, "5/s", 1), "rate", "max alone"},
        {settings_of(ALGORITHM_CONCURRENCY, NULL, -1), "max", "needs a max"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rule rule;
        struct rule_error fault;
        assert_false(rule_build(&cases[i].settings, &rule, &fault));
        assert_string_equal(fault.setting, cases[i].setting);
        assert_mentions(fault.error.message, cases[i].words);
    }
}

static struct rule third_of(struct rule rule) {
    struct rule scaled;
    struct rule_error fault;
    assert_true(rule_scale(&rule, 1, 3, &scaled, &fault));
    return scaled;
}

static void shares_round_up(void **state) {
    (void)state;
    assert_rule(third_of(rule_of(ALGORITHM_DEFAULT, "5/s", 20)), ALGORITHM_TOKEN_BUCKET, 7, 5, 3);
    assert_rule(third_of(rule_of(ALGORITHM_SLIDING_LOG, "1/s", -1)), ALGORITHM_SLIDING_LOG, 1, 1,
                1);
    assert_rule(third_of(rule_of(ALGORITHM_CONCURRENCY, NULL, 4)), ALGORITHM_CONCURRENCY, 2, 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_read_as_people_write_them),
        cmocka_unit_test(bad_rates_say_what_would_be_right),
        cmocka_unit_test(durations_need_a_number_and_a_unit),
        cmocka_unit_test(defaults_are_what_people_mean),
        cmocka_unit_test(a_bad_rule_names_its_setting),
        cmocka_unit_test(shares_round_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
