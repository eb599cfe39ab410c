#include "service/resp/throttle.h"

#include "limit/wide.h"
#include "policy/faults.h"
#include "resp/reply.h"

enum { KEY, MAX_BURST, COUNT, PERIOD, QUANTITY, ARGUMENTS_MAX };

#define CELL_ERROR "Cell error: "

OUT_OF_LINE static bool reject_number(span text, struct error *error) {
    uint64_t value = 0;
    return span_starts_with(text, SPAN("-")) && span_to_u64(span_after(text, 1), &value)
               ? error_set(error, CELL_ERROR "Negative numbers are not supported: %.*s",
                           EXCERPT(text))
               : error_set(error, CELL_ERROR "Couldn't parse as integer: %.*s", EXCERPT(text));
}

static bool read_number(span text, uint64_t *value, struct error *error) {
    const span digits = span_after(text, text.length > 0 && text.data[0] == '+');
    return (span_to_u64(digits, value) && *value <= INT64_MAX) || reject_number(text, error);
}

/* What rule_build makes of `tokens_per_us` a microsecond, at a fraction of its cost. */
static void build_rule(struct rule *rule, uint64_t tokens_per_us, uint64_t capacity) {
    *rule = (struct rule){
        .terms = {.algorithm = ALGORITHM_TOKEN_BUCKET, .count = tokens_per_us, .period_us = 1},
        .capacity = capacity,
        .rate = {.count = tokens_per_us, .divisor = 1, .period_us = 1}};
}

bool throttle_read(struct span_list arguments, struct arena *arena, struct throttle *throttle,
                   struct error *error) {
    if (arguments.count < QUANTITY || arguments.count > ARGUMENTS_MAX) {
        return error_set(error,
                         CELL_ERROR "Usage: cl.throttle <key> <max_burst> <count per period> "
                                    "<period> [<quantity>]");
    }
    uint64_t numbers[ARGUMENTS_MAX] = {[QUANTITY] = 1};
    for (size_t i = MAX_BURST; i < arguments.count; i++) {
        if (!read_number(arguments.items[i], &numbers[i], error)) {
            return false;
        }
    }
    if (numbers[COUNT] == 0 || numbers[PERIOD] == 0) {
        return error_set(error, CELL_ERROR "Zero rates are not supported");
    }
    throttle->limit = numbers[MAX_BURST] + 1;
    const uint64_t interval_ns = numbers[PERIOD] <= DURATION_MAX_US / SECOND_US
                                     ? numbers[PERIOD] * SECOND_NS / numbers[COUNT]
                                     : 0;
    /* A bucket that takes over 11 days to refill counts microseconds, under a key of its own. */
    const bool is_long = (wide)interval_ns * throttle->limit > COUNT_MAX;
    throttle->interval = is_long ? (uint64_t)divide_up(interval_ns, MICROSECOND_NS) : interval_ns;
    const wide capacity = (wide)throttle->interval * throttle->limit;
    if (capacity == 0 || capacity > COUNT_MAX || numbers[QUANTITY] > COUNT_MAX) {
        return error_set(error,
                         CELL_ERROR "Out of range: the rate is at most one a nanosecond, the "
                                    "burst refills within 31 years, the quantity is at most 10^15");
    }
    build_rule(&throttle->rule, is_long ? 1 : MICROSECOND_NS, (uint64_t)capacity);
    throttle->cost = (uint64_t)wide_min((wide)throttle->interval * numbers[QUANTITY], capacity + 1);

    const span name = arguments.items[KEY];
    char *key = arena_alloc(arena, 1 + name.length);
    if (key == NULL) {
        return error_set(error, "ERR out of memory");
    }
    key[0] = is_long ? 'u' : 'n';
    copy_bytes(key + 1, name.data, name.length);
    throttle->key = (span){key, 1 + name.length};
    return true;
}

/* redis-cell drops what is below a millisecond, and rounds the rest up. */
static uint64_t cell_seconds(int64_t duration_ns) {
    return ((uint64_t)duration_ns + SECOND_NS - MILLISECOND_NS) / SECOND_NS;
}

void throttle_reply(struct text *reply, const struct throttle *throttle,
                    const struct outcome *outcome) {
    text_add(reply, outcome->allowed ? SPAN("*5\r\n:0\r\n") : SPAN("*5\r\n:1\r\n"));
    resp_add_number(reply, ':', throttle->limit);
    resp_add_number(reply, ':', outcome->remaining / throttle->interval);
    if (outcome->allowed || outcome->retry_after_ns == RETRY_NEVER) {
        text_add(reply, SPAN(":-1\r\n"));
    } else {
        resp_add_number(reply, ':', cell_seconds(outcome->retry_after_ns));
    }
    resp_add_number(reply, ':', cell_seconds(outcome->reset_ns));
}
