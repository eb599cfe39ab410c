#include <math.h>

#include "replay/tune/statistics.h"
#include "support/unit.h"

static double uniform(void) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return ((double)(seed >> 11) + 1) / 0x1p53;
}

static void a_ranked_value_has_that_many_above_it(void **state) {
    (void)state;
    double values[200];
    for (size_t count = 1; count <= COUNT_OF(values); count++) {
        for (size_t i = 0; i < count; i++) {
            values[i] = floor(uniform() * 20);
        }
        const size_t rank = (size_t)(uniform() * 1000) % count;
        const double value = ranked_value(values, count, rank);
        size_t above = 0;
        size_t equal = 0;
        for (size_t i = 0; i < count; i++) {
            above += values[i] > value;
            equal += values[i] == value;
        }
        assert_in_range(rank, above, above + equal - 1);
    }
}

/* The busiest of many ordinary clients is far above the median, and still no outlier. */
static void a_heavy_tail_stays_inside_the_fence(void **state) {
    (void)state;
    static double values[100000];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = ceil(5 * pow(uniform(), -1 / 1.5));
    }
    const double fence = outlier_fence(values, COUNT_OF(values), 1);
    assert_true(ranked_value(values, COUNT_OF(values), 3) < fence);
}

static void outliers_do_not_move_the_fence_past_themselves(void **state) {
    (void)state;
    double values[1000];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = i < 30 ? 300 + 1000 * uniform() : ceil(-5 * log(uniform()));
    }
    const double fence = outlier_fence(values, COUNT_OF(values), 1);
    assert_true(ranked_value(values, COUNT_OF(values), 29) > fence);
    assert_true(ranked_value(values, COUNT_OF(values), 30) < fence);
}

static void confidence_takes_many_clients(void **state) {
    (void)state;
    assert_int_equal(allowance(999, 999000), 0);
    assert_int_equal(allowance(1000, 999000), 1);
    assert_true(share_lower_bound(2000, 2000) < 0.999);
    assert_true(share_lower_bound(3000, 3000) > 0.999);
    assert_true(fabs(share_lower_bound(50, 100) - 0.4188) < 0.0001);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ranked_value_has_that_many_above_it),
        cmocka_unit_test(a_heavy_tail_stays_inside_the_fence),
        cmocka_unit_test(outliers_do_not_move_the_fence_past_themselves),
        cmocka_unit_test(confidence_takes_many_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
