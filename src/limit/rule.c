#include "limit/rule.h"

#include <inttypes.h>

#include "limit/wide.h"

/* A key's state keeps these in 32 bits: a bucket's part of a microsecond, the two counts of a
 * sliding_window, and slots. */
#define NARROW_COUNT_MAX UINT64_C(4000000000)

#define FAULT(fault, name, ...) ((fault)->setting = (name), error_set(&(fault)->error, __VA_ARGS__))

static const char *const names[] = {
    [ALGORITHM_DEFAULT] = "default",           [ALGORITHM_TOKEN_BUCKET] = "token_bucket",
    [ALGORITHM_LEAKY_BUCKET] = "leaky_bucket", [ALGORITHM_FIXED_WINDOW] = "fixed_window",
    [ALGORITHM_SLIDING_LOG] = "sliding_log",   [ALGORITHM_SLIDING_WINDOW] = "sliding_window",
    [ALGORITHM_CONCURRENCY] = "concurrency",
};

const char *algorithm_name(enum algorithm algorithm) {
    return names[algorithm];
}

static bool spells(span text, const char *name) {
    size_t i = 0;
    while (i < text.length && name[i] != '\0' &&
           (ascii_lower(text.data[i]) == name[i] ||
            (name[i] == '_' && (text.data[i] == '-' || text.data[i] == ' ')))) {
        i++;
    }
    return i == text.length && name[i] == '\0';
}

bool algorithm_parse(span text, enum algorithm *algorithm, struct error *error) {
    for (size_t i = ALGORITHM_TOKEN_BUCKET; i < COUNT_OF(names); i++) {
        if (spells(span_trim(text), names[i])) {
            *algorithm = (enum algorithm)i;
            return true;
        }
    }
    return error_set(error,
                     "\"%.*s\" is not an algorithm; use token_bucket, leaky_bucket, fixed_window, "
                     "sliding_log, sliding_window or concurrency",
                     (int)wide_min(text.length, 60), text.data);
}

static wide common_divisor(wide a, wide b) {
    while (b != 0) {
        const wide rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static bool check_settings_apply(const struct rule_settings *settings, enum algorithm algorithm,
                                 struct rule_error *fault) {
    const char *name = names[algorithm];
    if (settings->has_burst && algorithm != ALGORITHM_TOKEN_BUCKET) {
        return FAULT(fault, "burst", "burst is for token_bucket, not %s; %s", name,
                     algorithm == ALGORITHM_LEAKY_BUCKET ? "use queue" : "remove it");
    }
    if (settings->has_queue && algorithm != ALGORITHM_LEAKY_BUCKET) {
        return FAULT(fault, "queue", "queue needs algorithm: leaky_bucket, not %s", name);
    }
    if (algorithm == ALGORITHM_CONCURRENCY) {
        if (settings->has_rate) {
            return FAULT(fault, "rate", "concurrency has no rate; use max alone");
        }
        return settings->has_max || FAULT(fault, "max", "concurrency needs a max, such as 10");
    }
    if (settings->has_max) {
        return FAULT(fault, "max", "max needs algorithm: concurrency, not %s", name);
    }
    return settings->has_rate || FAULT(fault, "rate", "%s needs a rate, such as 5/s", name);
}

static bool check_at_most(const char *setting, uint64_t value, uint64_t most,
                          struct rule_error *fault) {
    return value <= most ||
           FAULT(fault, setting, "%s %" PRIu64 " is outside the exact range; the most is %" PRIu64,
                 setting, value, most);
}

static bool build_bucket(const struct rule_settings *settings, struct rule *rule,
                         struct rule_error *fault) {
    const struct rate *rate = &settings->rate;
    const bool leaky = rule->terms.algorithm == ALGORITHM_LEAKY_BUCKET;
    const char *setting = settings->has_queue ? "queue" : settings->has_burst ? "burst" : "rate";
    uint64_t size = settings->has_queue ? settings->queue : 0;
    if (!leaky) {
        size =
            settings->has_burst ? settings->burst : (uint64_t)divide_up(rate->count, rate->divisor);
    }
    if (!check_at_most(setting, size, COUNT_MAX, fault)) {
        return false;
    }
    if (rate->count == 0) {
        return true;
    }
    if (size == 0 && !leaky) {
        return FAULT(fault, "burst", "burst 0 admits nothing; use 1 for no burst, or a rate of 0");
    }
    const wide period_us = (wide)rate->period_us * rate->divisor;
    const wide common = common_divisor(rate->count, period_us);
    if (rate->count / common > NARROW_COUNT_MAX || period_us / common > DURATION_MAX_US) {
        return FAULT(fault, "rate", "this rate is outside the exact range; use fewer digits");
    }
    rule->terms.count = (uint64_t)(rate->count / common);
    rule->terms.period_us = (int64_t)(period_us / common);
    rule->capacity = size + leaky;
    if ((wide)rule->capacity * (wide)rule->terms.period_us >
        (wide)DURATION_MAX_US * rule->terms.count) {
        return FAULT(fault, setting,
                     "a bucket of %" PRIu64 " at this rate is outside the exact range; it must "
                     "refill within 100 years",
                     rule->capacity);
    }
    return true;
}

static bool build_window(const struct rule_settings *settings, struct rule *rule,
                         struct rule_error *fault) {
    const struct rate *rate = &settings->rate;
    const enum algorithm algorithm = rule->terms.algorithm;
    if (rate->divisor != 1) {
        return FAULT(fault, "rate",
                     "%s needs a whole count; lengthen the period, as in 1/2s for 0.5/s",
                     names[algorithm]);
    }
    if (algorithm == ALGORITHM_SLIDING_WINDOW && rate->period_us > DURATION_MAX_US / 2) {
        return FAULT(fault, "rate", "this period is too long; sliding_window takes up to 50 years");
    }
    rule->capacity = rate->count;
    rule->terms.period_us = rate->period_us;
    if (algorithm == ALGORITHM_FIXED_WINDOW && rate->calendar != CALENDAR_NONE) {
        rule->terms.calendar = rate->calendar;
        rule->zone = settings->zone;
    }
    return algorithm != ALGORITHM_SLIDING_WINDOW ||
           check_at_most("rate", rate->count, NARROW_COUNT_MAX, fault);
}

/* The header takes whole numbers only, so 0.5/s is 1 in 2 s and 5/100ms is 50 in 1 s. */
static void describe_quota(struct rule *rule) {
    const struct rate *rate = &rule->rate;
    const wide for_count = rate->divisor / common_divisor(rate->count, rate->divisor);
    const wide for_period = SECOND_US / common_divisor((wide)rate->period_us, SECOND_US);
    const wide times = for_count / common_divisor(for_count, for_period) * for_period;
    rule->quota = (uint64_t)wide_min(rate->count * times / rate->divisor, COUNT_MAX - 1);
    rule->window_s = (uint64_t)wide_min((wide)rate->period_us * times / SECOND_US, COUNT_MAX - 1);
}

bool rule_build(const struct rule_settings *settings, struct rule *rule, struct rule_error *fault) {
    const struct rate *rate = &settings->rate;
    enum algorithm algorithm = settings->algorithm;
    if (algorithm == ALGORITHM_DEFAULT) {
        /* Someone who writes 100/day does not mean 200. */
        const bool quota = rate->calendar != CALENDAR_NONE && !settings->has_burst;
        algorithm = settings->has_rate && quota ? ALGORITHM_FIXED_WINDOW : ALGORITHM_TOKEN_BUCKET;
    }
    if (!check_settings_apply(settings, algorithm, fault)) {
        return false;
    }
    *rule = (struct rule){.terms.algorithm = algorithm};
    if (algorithm == ALGORITHM_CONCURRENCY) {
        rule->capacity = rule->quota = settings->max;
        return check_at_most("max", settings->max, NARROW_COUNT_MAX, fault);
    }
    if (rate->period_us <= 0 || rate->period_us > DURATION_MAX_US || rate->divisor == 0) {
        return FAULT(fault, "rate", "the period must be from a microsecond to 100 years");
    }
    if (!check_at_most("rate", rate->count, COUNT_MAX, fault)) {
        return false;
    }
    rule->rate = *rate;
    describe_quota(rule);
    return algorithm == ALGORITHM_TOKEN_BUCKET || algorithm == ALGORITHM_LEAKY_BUCKET
               ? build_bucket(settings, rule, fault)
               : build_window(settings, rule, fault);
}

bool rule_scale(const struct rule *rule, uint32_t numerator, uint32_t denominator,
                struct rule *scaled, struct rule_error *fault) {
    INVARIANT(denominator > 0 && numerator <= denominator);
    const enum algorithm algorithm = rule->terms.algorithm;
    const uint64_t capacity = (uint64_t)divide_up((wide)rule->capacity * numerator, denominator);
    struct rule_settings settings = {
        .algorithm = algorithm,
        .has_rate = algorithm != ALGORITHM_CONCURRENCY,
        .has_burst = algorithm == ALGORITHM_TOKEN_BUCKET,
        .has_queue = algorithm == ALGORITHM_LEAKY_BUCKET,
        .has_max = algorithm == ALGORITHM_CONCURRENCY,
        .rate = rule->rate,
        .burst = capacity,
        .queue = (uint64_t)wide_excess(capacity, 1),
        .max = capacity,
        .zone = rule->zone,
    };
    if (settings.has_burst || settings.has_queue) {
        const wide count = (wide)rule->rate.count * numerator;
        const wide divisor = (wide)rule->rate.divisor * denominator;
        const wide common = common_divisor(count, divisor);
        if (count / common > COUNT_MAX || divisor / common > COUNT_MAX) {
            return FAULT(fault, "rate", "this share of the rate is outside the exact range");
        }
        settings.rate.count = (uint64_t)(count / common);
        settings.rate.divisor = (uint64_t)(divisor / common);
    } else {
        settings.rate.count = capacity;
    }
    return rule_build(&settings, scaled, fault);
}

uint64_t rule_worst_case(const struct rule *rule, int64_t span_us) {
    if (rule->capacity == 0 || rule->terms.algorithm == ALGORITHM_CONCURRENCY) {
        return rule->capacity;
    }
    const uint64_t period_us = (uint64_t)rule->terms.period_us;
    const wide refill = (wide)span_us * rule->terms.count / period_us;
    const wide periods = divide_up((wide)span_us, period_us);
    wide most;
    switch (rule->terms.algorithm) {
    case ALGORITHM_TOKEN_BUCKET:
        most = rule->capacity + refill;
        break;
    case ALGORITHM_LEAKY_BUCKET:
        most = 1 + refill;
        break;
    case ALGORITHM_SLIDING_LOG:
        most = periods * rule->capacity;
        break;
    case ALGORITHM_SLIDING_WINDOW:
        /* All of COUNT at a window's very end, and then the steady rate as that fades. */
        most = rule->capacity + ((wide)span_us * rule->capacity - (span_us > 0)) / period_us;
        break;
    default:
        most = (periods + 1) * rule->capacity;
    }
    return (uint64_t)wide_min(most, UINT64_MAX);
}
