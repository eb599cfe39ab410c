/* Tables of answers worked out elsewhere: in exact fractions, by GCRA libraries, and by nginx. */
#include "limit/rig.h"

#include <jansson.h>

#include "support/outside_data.h"

enum { MAX_LIMITS = 4 };

static json_t *load(const char *name) {
    FILE *file = open_outside_data_or_skip(name);
    json_t *root = json_loadf(file, 0, NULL);
    fclose(file);
    assert_non_null(root);
    return root;
}

static int64_t number(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return value == NULL ? -1 : json_integer_value(value);
}

static const char *string(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static int64_t to_ms(int64_t nanoseconds) {
    return nanoseconds == RETRY_NEVER ? -1 : (nanoseconds + MILLISECOND_NS - 1) / MILLISECOND_NS;
}

/* One key's request against all the limits, as the headers would tell it. */
static struct outcome take_all(const struct rig *rigs, size_t count, int64_t cost,
                               struct instant now) {
    struct check checks[MAX_LIMITS];
    struct outcome outcomes[MAX_LIMITS];
    for (size_t i = 0; i < count; i++) {
        checks[i] = check_of(&rigs[i], 1, (uint64_t)cost);
    }
    const bool allowed = limit_decide(checks, count, now, outcomes, NULL) == VERDICT_ALLOWED;
    struct outcome all = outcomes[0];
    int64_t delay_ns = 0;
    for (const struct outcome *one = outcomes; one < outcomes + count; one++) {
        delay_ns += one->delay_ns;
        if (allowed ? one->remaining < all.remaining : one->retry_after_ns > all.retry_after_ns) {
            all = *one;
        }
    }
    assert_int_equal(all.allowed, allowed);
    all.delay_ns = delay_ns;
    return all;
}

static struct rig rig_from_json(const json_t *limit, struct zone **zone) {
    struct error error;
    enum algorithm algorithm = ALGORITHM_DEFAULT;
    if (string(limit, "algorithm") != NULL) {
        assert_true(algorithm_parse(span_of(string(limit, "algorithm")), &algorithm, &error));
    }
    const char *size = algorithm == ALGORITHM_LEAKY_BUCKET ? "queue" : "burst";
    struct rule_settings settings =
        settings_of(algorithm, string(limit, "rate"), number(limit, size));
    if (string(limit, "timezone") != NULL) {
        settings.zone = *zone = zone_load(span_of(string(limit, "timezone")), &error);
        assert_non_null(*zone);
    }
    return rig_sized(rule_from(settings), TABLE_DEFAULT_MEMORY);
}

static void exact_fractions_agree(void **state) {
    (void)state;
    json_t *root = load("decisions.json");
    size_t steps = 0, s, i;
    json_t *scenario, *item;
    json_array_foreach(json_object_get(root, "scenarios"), s, scenario) {
        struct rig rigs[MAX_LIMITS] = {0};
        struct zone *zones[MAX_LIMITS] = {0};
        const json_t *limits = json_object_get(scenario, "limits");
        json_array_foreach(limits, i, item) {
            rigs[i] = rig_from_json(item, &zones[i]);
        }
        json_array_foreach(json_object_get(scenario, "steps"), i, item) {
            json_int_t unix_ms, cost, remaining, delay_ms;
            int allowed;
            json_t *retry;
            assert_int_equal(json_unpack(item, "[IIbIoI]", &unix_ms, &cost, &allowed, &remaining,
                                         &retry, &delay_ms),
                             0);
            const struct outcome outcome =
                take_all(rigs, json_array_size(limits), cost, at_ms(unix_ms - EPOCH_S * 1000));
            assert_int_equal(outcome.allowed, allowed);
            assert_int_equal(outcome.remaining, remaining);
            assert_int_equal(to_ms(outcome.retry_after_ns),
                             json_is_null(retry) ? -1 : json_integer_value(retry));
            assert_int_equal(to_ms(outcome.delay_ns), delay_ms);
            steps++;
        }
        for (i = 0; i < json_array_size(limits); i++) {
            table_free(rigs[i].table);
            zone_free(zones[i]);
        }
    }
    assert_true(steps >= 1000);
    json_decref(root);
}

static void token_bucket_is_gcra(void **state) {
    (void)state;
    json_t *root = load("gcra/steps.json");
    size_t steps = 0, s, i;
    json_t *scenario, *step;
    json_array_foreach(json_object_get(root, "scenarios"), s, scenario) {
        char rate[64];
        snprintf(rate, sizeof rate, "%d/%ds", (int)number(scenario, "count"),
                 (int)number(scenario, "period_s"));
        struct rig rig = rig_of(ALGORITHM_TOKEN_BUCKET, rate, number(scenario, "max_burst") + 1);
        json_array_foreach(json_object_get(scenario, "steps"), i, step) {
            const struct outcome outcome =
                take(&rig, 1, (uint64_t)number(step, "quantity"), at_ms(number(step, "at_ms")));
            const int64_t retry_ms = outcome.allowed ? -1 : to_ms(outcome.retry_after_ns);
            const int64_t reply[] = {!outcome.allowed, (int64_t)rig.rule.capacity,
                                     (int64_t)outcome.remaining,
                                     retry_ms < 0 ? -1 : (retry_ms + 999) / 1000,
                                     (to_ms(outcome.reset_ns) + 999) / 1000};
            for (size_t field = 0; field < COUNT_OF(reply); field++) {
                const json_t *expected = json_array_get(json_object_get(step, "reply"), field);
                assert_int_equal(reply[field], json_integer_value(expected));
            }
            if (number(step, "reset_after_ms") >= 0) {
                assert_int_equal(retry_ms, number(step, "retry_after_ms"));
                assert_int_equal(to_ms(outcome.reset_ns), number(step, "reset_after_ms"));
            }
            steps++;
        }
        table_free(rig.table);
    }
    assert_true(steps >= 19);
    json_decref(root);
}

static size_t run_nginx_scenario(const json_t *scenario) {
    struct rig rigs[MAX_LIMITS] = {0};
    size_t i;
    json_t *item;
    const json_t *limits = json_object_get(scenario, "limits");
    json_array_foreach(limits, i, item) {
        const bool nodelay = json_is_true(json_object_get(item, "nodelay"));
        rigs[i] = rig_of(nodelay ? ALGORITHM_TOKEN_BUCKET : ALGORITHM_LEAKY_BUCKET,
                         string(item, "rate"), number(item, "burst") + nodelay);
    }
    const json_t *requests = json_object_get(scenario, "requests");
    json_array_foreach(requests, i, item) {
        const struct outcome outcome =
            take_all(rigs, json_array_size(limits), 1, at_ms(number(item, "at_ms")));
        assert_int_equal(outcome.allowed, strncmp(string(item, "outcome"), "REJECTED", 8) != 0);
        if (!json_is_true(json_object_get(scenario, "dry_run"))) {
            assert_int_equal(to_ms(outcome.delay_ns), number(item, "delay_ms"));
        }
    }
    for (i = 0; i < json_array_size(limits); i++) {
        table_free(rigs[i].table);
    }
    return json_array_size(requests);
}

static void buckets_are_nginx_limit_req(void **state) {
    (void)state;
    json_t *root = load("nginx/limit_req.json");
    size_t steps = 0, s;
    json_t *scenario;
    json_array_foreach(json_object_get(root, "scenarios"), s, scenario) {
        /* The first two have no equivalent; the third shows nginx rounding 1r/m to 0.016r/s. */
        const char *name = string(scenario, "name");
        if (strcmp(name, "burst_delay_two_stage") != 0 &&
            strcmp(name, "two_limits_longest_delay_wins") != 0 &&
            strcmp(name, "per_minute_truncation") != 0) {
            steps += run_nginx_scenario(scenario);
        }
    }
    assert_true(steps >= 70);
    json_decref(root);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_fractions_agree),
        cmocka_unit_test(token_bucket_is_gcra),
        cmocka_unit_test(buckets_are_nginx_limit_req),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
