#include "support/unit.h"

#include "resp/slot.h"
#include "resp/value.h"

static void a_reply_is_read_once_it_is_whole(void **state) {
    (void)state;
    const span whole = SPAN("*4\r\n:-7\r\n*2\r\n$4\r\na\r\nb\r\n$-1\r\n-ASK 1 :2\r\n+OK\r\n");
    struct resp_value value;
    for (size_t length = 0; length < whole.length; length++) {
        span part = span_first(whole, length);
        assert_int_equal(resp_read(&part, &value), RESP_INCOMPLETE);
        assert_int_equal(part.length, length);
    }
    span rest = whole;
    assert_int_equal(resp_read(&rest, &value), RESP_READ);
    assert_int_equal(rest.length, 0);
    assert_int_equal(resp_next(&value).number, -7);
    struct resp_value inner = resp_next(&value);
    assert_span_equal(resp_next(&inner).text, "a\r\nb");
    assert_int_equal(resp_next(&inner).kind, RESP_NIL);
    const struct resp_value error = resp_next(&value);
    assert_true(resp_is_error(&error, "ASK") && !resp_is_error(&error, "AS"));
    assert_span_equal(resp_next(&value).text, "OK");
    assert_int_equal(value.number, 0);
    assert_int_equal(resp_next(&value).kind, RESP_NIL);
}

static void what_is_not_resp_is_malformed(void **state) {
    (void)state;
    static const char *const texts[] = {
        "HTTP/1.1",     "+OK\n",       ":\r\n",  ":1x\r\n",          "$-2\r\n",
        "$1\r\nab\r\n", "*1\r\n?\r\n", "%1\r\n", "$99999999999\r\n", "*99999999999\r\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        span text = span_of(texts[i]);
        struct resp_value value;
        assert_int_equal(resp_read(&text, &value), RESP_MALFORMED);
    }
}

static void arguments_stay_whole_whatever_they_hold(void **state) {
    (void)state;
    char buffer[100];
    struct text text = text_over(buffer, sizeof buffer);
    resp_add_command(&text, (span[]){SPAN("GET"), SPAN("a\r\nFLUSHALL"), SPAN("")}, 3);
    assert_span_equal(text_span(&text), "*3\r\n$3\r\nGET\r\n$11\r\na\r\nFLUSHALL\r\n$0\r\n\r\n");
}

static void slots_are_those_of_redis(void **state) {
    (void)state;
    assert_int_equal(resp_slot(SPAN("123456789")), 12739);
    assert_int_equal(resp_slot(SPAN("foo")), 12182);
    assert_int_equal(resp_slot(SPAN("{foo}x")), 12182);
    assert_int_equal(resp_slot(SPAN("a{}{foo}")), 700);
    assert_int_equal(resp_slot(SPAN("a{{b}}")), 6215);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_is_read_once_it_is_whole),
        cmocka_unit_test(what_is_not_resp_is_malformed),
        cmocka_unit_test(arguments_stay_whole_whatever_they_hold),
        cmocka_unit_test(slots_are_those_of_redis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
