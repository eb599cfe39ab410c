#include <stdio.h>
#include <stdlib.h>

#include "support/unit.h"
#include "throttle_rig.h"

static int64_t cell_seconds(int64_t duration_ns) {
    return (duration_ns / MILLISECOND_NS + 999) / 1000;
}

/* GCRA as redis-cell has it, on one arrival time. */
static const char *model(int64_t *arrival_ns, int64_t now_ns, int64_t limit, int64_t interval_ns,
                         int64_t quantity) {
    const int64_t tolerance_ns = interval_ns * limit;
    const int64_t owed_ns = *arrival_ns > now_ns ? *arrival_ns - now_ns : 0;
    const int64_t wait_ns = owed_ns + interval_ns * quantity - tolerance_ns;
    const int64_t reset_ns = wait_ns > 0 ? owed_ns : owed_ns + interval_ns * quantity;
    *arrival_ns = now_ns + reset_ns;
    return cell_reply((const int64_t[]){
        wait_ns > 0, limit, reset_ns < tolerance_ns ? (tolerance_ns - reset_ns) / interval_ns : 0,
        wait_ns > 0 && quantity <= limit ? cell_seconds(wait_ns) : -1, cell_seconds(reset_ns)});
}

static void replies_match_a_model_while_the_arguments_change(void **state) {
    (void)state;
    struct table *table = table_new(TABLE_DEFAULT_MEMORY, (struct hash_secret){1, 2});
    unsigned seed = 1;
    int64_t now_ns = 0;
    int64_t arrival_ns = 0;
    for (int step = 0; step < 20000; step++) {
        const int burst = rand_r(&seed) % 20;
        const int count = 1 + rand_r(&seed) % 50;
        const int period_s = 1 + rand_r(&seed) % 60;
        const int quantity = rand_r(&seed) % 5;
        char line[64];
        snprintf(line, sizeof line, "key %d %d %d %d", burst, count, period_s, quantity);
        now_ns += rand_r(&seed) % 3 * (int64_t)(rand_r(&seed) % 2000000) * MICROSECOND_NS;
        const char *expected =
            model(&arrival_ns, now_ns, burst + 1, period_s * SECOND_NS / count, quantity);
        assert_span_equal(throttle_at(table, line, now_ns), expected);
    }
    table_free(table);
}

static void long_periods_work_and_bad_numbers_say_why(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"year 999 1000 31536000 400", "*5\r\n:0\r\n:1000\r\n:600\r\n:-1\r\n:12614400\r\n"},
        {"year 999 1000 31536000 601", "*5\r\n:1\r\n:1000\r\n:600\r\n:31536\r\n:12614400\r\n"},
        {"k 10 0 0", "-Cell error: Zero rates are not supported\r\n"},
        {"k 1.5 1 1", "-Cell error: Couldn't parse as integer: 1.5\r\n"},
        {"k 1 1 9223372036854775808", "-Cell error: Couldn't parse as integer"},
        {"k 1 1", "-Cell error: Usage: cl.throttle <key> <max_burst>"},
        {"k 1 1 1 -1", "-Cell error: Negative"},
        {"k 1 1 1 9223372036854775807", "-Cell error: Out of range"},
        {"k 9223372036854775807 1 1", "-Cell error: Out of range"},
        {"k 1 2000000000 1", "-Cell error: Out of range"},
        {"k 1 1 9223372036854775807", "-Cell error: Out of range"},
    };
    struct table *table = table_new(TABLE_DEFAULT_MEMORY, (struct hash_secret){1, 2});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const span reply = throttle_at(table, cases[i][0], 0);
        if (!span_starts_with(reply, span_of(cases[i][1]))) {
            fail_msg("%s gave %.*s", cases[i][0], SPAN_ARGS(reply));
        }
    }
    table_free(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_match_a_model_while_the_arguments_change),
        cmocka_unit_test(long_periods_work_and_bad_numbers_say_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
