#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/siphash.h"
#include "observe/heat_map.h"
#include "observe/history.h"
#include "observe/retry_watch.h"
#include "observe/thinner.h"
#include "observe/top_list.h"

static uint64_t hash_of(uint64_t number) {
    return siphash13((struct hash_secret){1, 2}, (span){(const char *)&number, sizeof number});
}

static void every_bound_is_the_last_value_of_its_bucket(void **state) {
    (void)state;
    for (size_t i = 0; i + 1 < HISTOGRAM_BUCKETS; i++) {
        struct live_histogram live = {0};
        live_histogram_add(&live, histogram_bounds_ns[i], 1);
        live_histogram_add(&live, histogram_bounds_ns[i] + 1, 2);
        assert_int_equal(counter_read(&live.buckets[i]), 1);
        assert_int_equal(counter_read(&live.buckets[i + 1]), 2);
    }
}

static void quantiles_and_the_sum_follow_even_durations(void **state) {
    (void)state;
    struct live_histogram live = {0};
    struct histogram total = {0};
    for (int64_t i = 1; i <= 10000; i++) {
        live_histogram_add(&live, i * 10500, 1);
    }
    histogram_gather(&total, &live);
    assert_int_equal(total.sum_us, 525052500);
    assert_in_range(histogram_quantile_ns(&total, 0.5), 52400000, 52600000);
    assert_in_range(histogram_quantile_ns(&total, 0.9), 94400000, 94600000);
}

static void thinning_is_exact_when_quiet_and_close_in_a_flood(void **state) {
    (void)state;
    struct thinner thinner = {0};
    for (int64_t i = 0; i < 5000; i++) {
        assert_int_equal(thinner_weigh(&thinner, i * MILLISECOND_NS), 1);
    }
    uint64_t sums[2] = {0};
    uint64_t taken = 0;
    for (int64_t i = 0; i < 4000000; i++) {
        const uint32_t weight = thinner_weigh(&thinner, 10 * SECOND_NS + i * MICROSECOND_NS);
        sums[i % 4 == 0] += weight;
        taken += weight > 0;
    }
    assert_in_range(sums[0], 2850000, 3150000);
    assert_in_range(sums[1], 950000, 1050000);
    assert_in_range(taken, 1, 50000);
}

static void heavy_names_stand_out_of_a_million_others(void **state) {
    (void)state;
    struct top_list *lists = calloc(2, sizeof *lists);
    assert_non_null(lists);
    for (uint64_t i = 0; i < 1000000; i++) {
        const uint64_t name = i % 10 == 0 ? 1 : i % 20 == 1 ? 2 : i % 100 == 2 ? 3 : i + 10;
        struct top_label *label = top_list_add(&lists[0], hash_of(name), 1);
        if (label->kind == NULL) {
            *label =
                (struct top_label){.kind = "user", .name = {(char)(name < 4 ? '0' + name : 'x')}};
        }
        if (i % 10000 == 9999) {
            top_list_merge(&lists[1], &lists[0]);
            top_list_clear(&lists[0]);
        }
    }
    struct top_entry entries[TOP_ENTRIES];
    assert_int_equal(top_list_rank(&lists[1], entries), TOP_ENTRIES);
    const uint64_t counts[] = {100000, 50000, 10000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        assert_int_equal(entries[i].label->name[0], '1' + i);
        assert_in_range(entries[i].count, counts[i] * 9 / 10, counts[i]);
    }
    assert_int_equal(entries[3].count, 1);
    free(lists);
}

static void a_label_is_whole_characters_with_no_controls(void **state) {
    (void)state;
    char buffer[10];
    top_text_set(buffer, sizeof buffer, SPAN("a\x1b\xc2\x9b\xff\0é한글"));
    assert_string_equal(buffer, "a????é");
}

static void the_heat_map_keeps_a_week_and_can_be_read_back(void **state) {
    (void)state;
    struct heat_map map = {0};
    struct heat_map copy = {0};
    heat_map_add(&map, 1000, 9, 9);
    heat_map_add(&map, 1001, 5, 1);
    heat_map_add(&map, 1001, 5, 2);
    heat_map_add(&map, 1000 + HEAT_MAP_HOURS, 4, 0);
    struct words words = {0};
    heat_map_write(&map, &words);
    const uint64_t format_1[] = {2, 1168, 4, 0, 1001, 10, 3};
    assert_int_equal(words.count, COUNT_OF(format_1));
    assert_memory_equal(words.items, format_1, sizeof format_1);
    heat_map_read(&copy, &(struct word_reader){.next = words.items, .left = words.count});
    assert_memory_equal(&copy, &map, sizeof map);
    assert_int_equal(heat_map_at(&copy, 1000).requests, 0);
    free(words.items);
}

static void retries_are_told_apart_and_places_come_free(void **state) {
    (void)state;
    static struct retry_watch watch;
    assert_int_equal(retry_watch_note(&watch, 1, 2 * SECOND_NS, 0), RETRY_NONE);
    assert_int_equal(retry_watch_note(&watch, 1, SECOND_NS, SECOND_NS), RETRY_EARLY);
    assert_int_equal(retry_watch_note(&watch, 1, 0, 2 * SECOND_NS), RETRY_PUNCTUAL);
    assert_int_equal(retry_watch_note(&watch, 1, 0, 2 * SECOND_NS), RETRY_NONE);

    for (uint64_t i = 0; i <= RETRY_WAYS; i++) {
        retry_watch_note(&watch, 1 + i * RETRY_SETS, SECOND_NS, 3 * SECOND_NS);
    }
    const uint64_t latecomer = 1 + RETRY_WAYS * RETRY_SETS;
    assert_int_equal(retry_watch_note(&watch, latecomer, SECOND_NS, 3 * SECOND_NS), RETRY_NONE);
    assert_int_equal(retry_watch_note(&watch, latecomer, SECOND_NS, 99 * SECOND_NS), RETRY_NONE);
    assert_int_equal(retry_watch_note(&watch, latecomer, 0, 99 * SECOND_NS), RETRY_EARLY);
}

static void the_correlation_is_pearsons_and_old_steps_are_forgotten(void **state) {
    (void)state;
    static struct history history;
    const uint64_t refused[] = {1, 2, 3, 4, 5};
    const uint64_t failed[] = {2, 1, 4, 3, 5};
    double coefficient = 0;
    assert_false(history_correlation(&history, 0, 5, &coefficient));
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        history_add(&history, i,
                    &(struct activity){
                        .flows = {[FLOW_LIMITED] = refused[i], [FLOW_UPSTREAM_ERROR] = failed[i]}});
    }
    assert_true(history_correlation(&history, 0, 5, &coefficient));
    assert_true(fabs(coefficient - 0.8) < 1e-9);
    history_add(&history, HISTORY_STEPS + 1, &(struct activity){.flows[FLOW_LIMITED] = 100});
    assert_int_equal(history_sum(&history, 0, 5).flows[FLOW_LIMITED], 14);
    assert_int_equal(history_sum(&history, 5, HISTORY_STEPS + 3).flows[FLOW_LIMITED], 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_bound_is_the_last_value_of_its_bucket),
        cmocka_unit_test(quantiles_and_the_sum_follow_even_durations),
        cmocka_unit_test(thinning_is_exact_when_quiet_and_close_in_a_flood),
        cmocka_unit_test(heavy_names_stand_out_of_a_million_others),
        cmocka_unit_test(a_label_is_whole_characters_with_no_controls),
        cmocka_unit_test(the_heat_map_keeps_a_week_and_can_be_read_back),
        cmocka_unit_test(retries_are_told_apart_and_places_come_free),
        cmocka_unit_test(the_correlation_is_pearsons_and_old_steps_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
