#include "limit/rig.h"

struct rule_settings settings_of(enum algorithm algorithm, const char *rate, int64_t size) {
    struct rule_settings settings = {.algorithm = algorithm, .has_rate = rate != NULL};
    struct error error;
    if (rate != NULL && !rate_parse(span_of(rate), &settings.rate, &error)) {
        fail_msg("%s", error.message);
    }
    if (size >= 0) {
        settings.has_queue = algorithm == ALGORITHM_LEAKY_BUCKET;
        settings.has_max = algorithm == ALGORITHM_CONCURRENCY;
        settings.has_burst = !settings.has_queue && !settings.has_max;
        settings.burst = settings.queue = settings.max = (uint64_t)size;
    }
    return settings;
}

struct rule rule_from(struct rule_settings settings) {
    struct rule rule;
    struct rule_error fault;
    if (!rule_build(&settings, &rule, &fault)) {
        fail_msg("%s", fault.error.message);
    }
    return rule;
}

struct rule rule_of(enum algorithm algorithm, const char *rate, int64_t size) {
    return rule_from(settings_of(algorithm, rate, size));
}

struct rig rig_sized(struct rule rule, size_t memory_bytes) {
    const struct rig rig = {table_new(memory_bytes, (struct hash_secret){1, 2}), rule};
    assert_non_null(rig.table);
    return rig;
}

struct rig rig_of(enum algorithm algorithm, const char *rate, int64_t size) {
    return rig_sized(rule_of(algorithm, rate, size), TABLE_DEFAULT_MEMORY);
}

struct instant at_us(int64_t microseconds) {
    const int64_t uptime_ns = 987654321 * MILLISECOND_NS;
    const int64_t elapsed_ns = microseconds * MICROSECOND_NS;
    return (struct instant){uptime_ns + elapsed_ns, EPOCH_S * SECOND_NS + elapsed_ns};
}

struct instant at_ms(int64_t milliseconds) {
    return at_us(milliseconds * 1000);
}

struct check check_of(const struct rig *rig, uint64_t key, uint64_t cost) {
    struct key_hash hash = key_hash_start(rig->table);
    key_hash_add(&hash, 0, (span){(const char *)&key, sizeof key});
    return (struct check){rig->table, &rig->rule, hash.fingerprint, cost, false};
}

struct outcome take(const struct rig *rig, uint64_t key, uint64_t cost, struct instant now) {
    const struct check check = check_of(rig, key, cost);
    struct outcome outcome;
    const enum verdict verdict = limit_decide(&check, 1, now, &outcome, NULL);
    assert_int_equal(verdict, outcome.allowed ? VERDICT_ALLOWED : VERDICT_REFUSED);
    return outcome;
}

struct outcome peek(const struct rig *rig, uint64_t key, struct instant now) {
    const struct check check = check_of(rig, key, 1);
    return limit_peek(&check, now);
}

struct receipt charge(const struct rig *rig, uint64_t key, uint64_t cost, struct instant now) {
    const struct check check = check_of(rig, key, cost);
    struct outcome outcome;
    struct receipt receipt;
    assert_int_equal(limit_decide(&check, 1, now, &outcome, &receipt), VERDICT_ALLOWED);
    return receipt;
}

int passes(const struct rig *rig, uint64_t key, int tries, struct instant now) {
    int passed = 0;
    for (int i = 0; i < tries; i++) {
        passed += take(rig, key, 1, now).allowed;
    }
    return passed;
}

uint64_t random_below(uint64_t *seed, uint64_t bound) {
    ++*seed;
    return siphash13((struct hash_secret){*seed, 0}, SPAN("")) % bound;
}
