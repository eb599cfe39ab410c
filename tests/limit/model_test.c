/* The engine against a naive model, which keeps every admitted request and works each answer out
 * from the algorithm's definition, with no state, no shortcut and no formula for a wait. */
#include "limit/rig.h"

typedef __int128 number;

enum { STEPS = 120, LIMITS = 3 };

struct model {
    struct rig rig;
    enum algorithm algorithm;
    number count, period_us, size; /* the size is the burst or the queue */
    number times_us[STEPS], costs[STEPS];
    size_t length;
};

static number spent_between(const struct model *model, number from_us, number to_us) {
    number total = 0;
    for (size_t i = 0; i < model->length; i++) {
        total += model->times_us[i] >= from_us && model->times_us[i] <= to_us ? model->costs[i] : 0;
    }
    return total;
}

/* What a bucket lacks, times the period: the most by which any run of requests outpaces the rate.
 */
static number shortfall(const struct model *model, number now_us) {
    number most = 0, total = 0;
    for (size_t i = model->length; i-- > 0;) {
        total += model->costs[i];
        const number lack = total * model->period_us - (now_us - model->times_us[i]) * model->count;
        most = lack > most ? lack : most;
    }
    return most;
}

static bool admits(const struct model *model, number now_us, number cost) {
    const number period = model->period_us;
    const number elapsed = ((number)EPOCH_S * SECOND_US + now_us) % period;
    const number start = now_us - elapsed;
    switch (model->algorithm) {
    case ALGORITHM_TOKEN_BUCKET:
        return shortfall(model, now_us) + cost * period <= model->size * period;
    case ALGORITHM_LEAKY_BUCKET:
        return shortfall(model, now_us) <= model->size * period;
    case ALGORITHM_FIXED_WINDOW:
        return spent_between(model, start, now_us) + cost <= model->count;
    case ALGORITHM_SLIDING_LOG:
        return spent_between(model, now_us - period + 1, now_us) + cost <= model->count;
    default:
        return spent_between(model, start - period, start - 1) * (period - elapsed) +
                   (spent_between(model, start, now_us) + cost) * period <=
               model->count * period;
    }
}

/* Whether `requests` of cost 1 would all pass now. */
static bool admits_many(const struct model *model, number now_us, number requests) {
    if (model->algorithm == ALGORITHM_LEAKY_BUCKET) {
        return shortfall(model, now_us) <= (model->size + 1 - requests) * model->period_us;
    }
    return admits(model, now_us, requests);
}

/* From 1 up, and as likely to be small as huge. */
static uint64_t any_up_to(uint64_t *seed, uint64_t most) {
    const uint64_t bound = UINT64_C(1) << random_below(seed, 51);
    return 1 + random_below(seed, bound < most ? bound : most);
}

static void draw_model(struct model *model, uint64_t *seed, bool tame) {
    struct rule rule;
    struct rule_error fault;
    struct rule_settings settings;
    uint64_t size;
    do {
        const enum algorithm algorithm = (enum algorithm)(1 + random_below(seed, 5));
        const bool bucket = algorithm <= ALGORITHM_LEAKY_BUCKET;
        size = any_up_to(seed, tame ? 12 : COUNT_MAX);
        settings = settings_of(algorithm, "1/s", bucket ? (int64_t)size : -1);
        settings.rate.count = any_up_to(seed, tame ? 12 : COUNT_MAX);
        settings.rate.period_us = (int64_t)any_up_to(seed, tame ? 5000000 : 366 * DAY_US);
    } while (!rule_build(&settings, &rule, &fault));
    *model = (struct model){.rig = rig_sized(rule, 64 << 10),
                            .algorithm = settings.algorithm,
                            .count = settings.rate.count,
                            .period_us = settings.rate.period_us,
                            .size = size};
}

static void compare(const struct model *model, const struct outcome *outcome, int64_t now_us,
                    uint64_t cost) {
    assert_int_equal(outcome->allowed, admits(model, now_us, cost));
    assert_int_equal(outcome->allowed, outcome->retry_after_ns == 0);
    if (outcome->retry_after_ns == RETRY_NEVER) {
        assert_false(admits(model, now_us + (number)3 * DURATION_MAX_US, cost));
    } else if (!outcome->allowed) {
        const number retry_us = now_us + outcome->retry_after_ns / MICROSECOND_NS;
        assert_true(admits(model, retry_us, cost));
        assert_false(admits(model, retry_us - 1, cost));
    }
}

static void compare_after(const struct model *model, const struct outcome *outcome,
                          int64_t now_us) {
    const number capacity = model->rig.rule.capacity;
    const number reset_us = now_us + outcome->reset_ns / MICROSECOND_NS;
    assert_true(outcome->remaining == 0 || admits_many(model, now_us, outcome->remaining));
    assert_false(admits_many(model, now_us, (number)outcome->remaining + 1));
    assert_true(admits_many(model, reset_us, capacity));
    assert_true(outcome->reset_ns == 0 || !admits_many(model, reset_us - 1, capacity));
}

static void step(struct model *models, size_t count, int64_t now_us, uint64_t cost,
                 struct outcome *outcomes) {
    struct check checks[LIMITS];
    bool all_admit = true;
    for (size_t i = 0; i < count; i++) {
        checks[i] = check_of(&models[i].rig, 1, cost);
        all_admit &= admits(&models[i], now_us, cost);
    }
    assert_int_equal(limit_decide(checks, count, at_us(now_us), outcomes, NULL),
                     all_admit ? VERDICT_ALLOWED : VERDICT_REFUSED);
    for (size_t i = 0; i < count; i++) {
        struct model *model = &models[i];
        compare(model, &outcomes[i], now_us, cost);
        const bool held = all_admit && model->algorithm == ALGORITHM_LEAKY_BUCKET;
        const number delay_us = (shortfall(model, now_us) + model->count - 1) / model->count;
        assert_int_equal(outcomes[i].delay_ns, held ? delay_us * MICROSECOND_NS : 0);
        if (all_admit) {
            model->times_us[model->length] = now_us;
            model->costs[model->length++] = cost;
        }
        compare_after(model, &outcomes[i], now_us);
    }
}

static void assert_within_worst_case(const struct model *model) {
    for (size_t i = 0; i < model->length && model->algorithm != ALGORITHM_LEAKY_BUCKET; i++) {
        const number span_us = model->times_us[model->length - 1] - model->times_us[i];
        assert_true(spent_between(model, model->times_us[i], model->times_us[i] + span_us) <=
                    rule_worst_case(&model->rig.rule, (int64_t)span_us + 1));
    }
}

static void every_answer_is_the_definitions(void **state) {
    (void)state;
    static struct model models[LIMITS];
    for (uint64_t run = 0; run < 600; run++) {
        uint64_t seed = run << 32;
        const size_t count = run % 3 == 0 ? LIMITS : 1;
        uint64_t most_cost = COUNT_MAX;
        for (size_t i = 0; i < count; i++) {
            draw_model(&models[i], &seed, count > 1 || run % 2 == 0);
            /* A leaky_bucket takes any cost, and its debt saturates at a century. */
            const struct terms *terms = &models[i].rig.rule.terms;
            const number year = (number)365 * DAY_US * terms->count / terms->period_us;
            if (models[i].algorithm == ALGORITHM_LEAKY_BUCKET && year < most_cost) {
                most_cost = (uint64_t)year;
            }
        }
        int64_t now_us = 0, wait_us = 0;
        for (int i = 0; i < STEPS; i++) {
            const int64_t gaps_us[] = {0, 0, wait_us, wait_us - (wait_us > 0),
                                       (int64_t)any_up_to(&seed, (uint64_t)models[0].period_us)};
            now_us +=
                now_us < 100 * 365 * DAY_US ? gaps_us[random_below(&seed, 5)] % (365 * DAY_US) : 0;
            const uint64_t cost = any_up_to(&seed, models[0].rig.rule.capacity + 2) - 1;
            struct outcome outcomes[LIMITS];
            step(models, count, now_us, cost < most_cost ? cost : most_cost, outcomes);
            wait_us = outcomes[0].retry_after_ns / MICROSECOND_NS;
        }
        for (size_t i = 0; i < count; i++) {
            assert_within_worst_case(&models[i]);
            table_free(models[i].rig.table);
        }
    }
}

/* After any refunds, a key has no more than if the refunded costs had never been asked for; and
 * exactly that much, but for a token_bucket, where time may have returned part first. */
static void refunds_never_give_too_much(void **state) {
    (void)state;
    static struct model model;
    for (uint64_t run = 0; run < 1500; run++) {
        uint64_t seed = run << 32;
        draw_model(&model, &seed, true);
        struct receipt receipts[STEPS];
        int64_t now_us = 0;
        for (int i = 0; i < STEPS && model.algorithm != ALGORITHM_LEAKY_BUCKET; i++) {
            now_us += (int64_t)(random_below(&seed, (uint64_t)model.period_us / 2 + 1) *
                                random_below(&seed, 2));
            const struct check check = check_of(&model.rig, 1, 1 + random_below(&seed, 4));
            struct outcome outcome;
            if (limit_decide(&check, 1, at_us(now_us), &outcome, &receipts[model.length]) ==
                VERDICT_ALLOWED) {
                model.times_us[model.length] = now_us;
                model.costs[model.length++] = check.cost;
            }
            const size_t back = 1 + random_below(&seed, 6);
            if (back <= model.length && receipts[model.length - back].table != NULL) {
                const size_t index = model.length - back;
                model.costs[index] = random_below(&seed, (uint64_t)model.costs[index]);
                assert_true(
                    receipt_settle(&receipts[index], (uint64_t)model.costs[index], at_us(now_us)));
            }
            outcome = peek(&model.rig, 1, at_us(now_us));
            assert_true(outcome.remaining == 0 || admits(&model, now_us, outcome.remaining));
            if (model.algorithm != ALGORITHM_TOKEN_BUCKET) {
                compare_after(&model, &outcome, now_us);
            }
        }
        table_free(model.rig.table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_answer_is_the_definitions),
        cmocka_unit_test(refunds_never_give_too_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
