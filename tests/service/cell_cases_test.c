/* The steps that redis-cell and throttled assert. */
#include <jansson.h>

#include "support/outside_data.h"
#include "support/unit.h"
#include "throttle_rig.h"

static int number(const json_t *object, const char *name) {
    return (int)json_integer_value(json_object_get(object, name));
}

static void every_step_has_its_reply(void **state) {
    (void)state;
    FILE *file = open_outside_data_or_skip("gcra/steps.json");
    json_t *root = json_loadf(file, 0, NULL);
    fclose(file);
    size_t steps = 0, s, i;
    json_t *scenario, *step;
    json_array_foreach(json_object_get(root, "scenarios"), s, scenario) {
        struct table *table = table_new(TABLE_DEFAULT_MEMORY, (struct hash_secret){1, 2});
        json_array_foreach(json_object_get(scenario, "steps"), i, step) {
            char line[128];
            snprintf(line, sizeof line, "key %d %d %d %d", number(scenario, "max_burst"),
                     number(scenario, "count"), number(scenario, "period_s"),
                     number(step, "quantity"));
            int64_t expected[5];
            for (size_t j = 0; j < COUNT_OF(expected); j++) {
                expected[j] = json_integer_value(json_array_get(json_object_get(step, "reply"), j));
            }
            assert_span_equal(throttle_at(table, line, number(step, "at_ms") * MILLISECOND_NS),
                              cell_reply(expected));
            steps++;
        }
        table_free(table);
    }
    assert_true(steps >= 19);
    json_decref(root);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_step_has_its_reply)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
