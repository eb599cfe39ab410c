#include "limit/rate.h"

#include "base/clock.h"
#include "limit/wide.h"

enum { FRACTION_MAX_DIGITS = 9, QUOTED_MAX_LENGTH = 60 };

#define QUOTED(text)                                                                               \
    (int)((text).length < QUOTED_MAX_LENGTH ? (text).length : QUOTED_MAX_LENGTH), (text).data
#define UNITS "ms, s, min, h, day, week or month"

static const struct unit {
    const char *names;
    int64_t length_us;
    enum calendar_unit calendar;
} units[] = {
    {"us usec microsecond microseconds", 1, CALENDAR_NONE},
    {"ms msec millisecond milliseconds", 1000, CALENDAR_NONE},
    {"s sec secs second seconds", SECOND_US, CALENDAR_NONE},
    {"m min mins minute minutes", 60 * SECOND_US, CALENDAR_NONE},
    {"h hr hrs hour hours", 3600 * SECOND_US, CALENDAR_NONE},
    {"d day days", DAY_US, CALENDAR_DAY},
    {"w wk week weeks", 7 * DAY_US, CALENDAR_WEEK},
    {"mo month months", 30 * DAY_US, CALENDAR_MONTH},
};

/* digits/divisor. Digits saturate far above the exact range. */
struct decimal {
    wide digits;
    uint64_t divisor;
};

static size_t leading(span text, bool (*accepts)(char)) {
    size_t length = 0;
    while (length < text.length && accepts(text.data[length])) {
        length++;
    }
    return length;
}

static bool is_letter(char c) {
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static span take(span *rest, size_t length) {
    const span taken = span_first(*rest, length);
    *rest = span_after(*rest, length);
    return taken;
}

/* Takes `word` and the spaces after it, if the text starts with it. */
static bool take_word(span *rest, span word) {
    if (rest->length < word.length || !span_equal_folded(span_first(*rest, word.length), word)) {
        return false;
    }
    *rest = span_trim(span_after(*rest, word.length));
    return true;
}

static void append_digits(struct decimal *number, span digits) {
    for (size_t i = 0; i < digits.length; i++) {
        number->digits =
            wide_min(number->digits * 10 + (uint8_t)(digits.data[i] - '0'), UINT64_MAX);
    }
}

/* Leaves the text alone if no number with at most FRACTION_MAX_DIGITS decimals starts it. */
static bool take_decimal(span *text, struct decimal *number) {
    span rest = *text;
    const span whole = take(&rest, leading(rest, ascii_is_digit));
    span fraction = {0};
    if (span_starts_with(rest, SPAN("."))) {
        take(&rest, 1);
        fraction = take(&rest, leading(rest, ascii_is_digit));
    }
    const bool has_digits = whole.length + fraction.length > 0;
    while (fraction.length > 0 && fraction.data[fraction.length - 1] == '0') {
        fraction.length--;
    }
    if (!has_digits || fraction.length > FRACTION_MAX_DIGITS) {
        return false;
    }
    *number = (struct decimal){.divisor = 1};
    append_digits(number, whole);
    append_digits(number, fraction);
    for (size_t i = 0; i < fraction.length; i++) {
        number->divisor *= 10;
    }
    *text = span_trim(rest);
    return true;
}

static const struct unit *find_unit(span word) {
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (span names = span_of(units[i].names); names.length > 0;) {
            if (span_equal_folded(span_cut(&names, ' '), word)) {
                return &units[i];
            }
        }
    }
    return NULL;
}

/* Adds the unit that starts `*rest`, `number` times, to the period. `whole` is for messages. */
static bool take_unit(span *rest, struct decimal number, span whole, struct rate *period,
                      struct error *error) {
    const span word = take(rest, leading(*rest, is_letter));
    const struct unit *unit = find_unit(word);
    if (word.length == 0) {
        return error_set(error, "\"%.*s\" needs a unit of time: " UNITS, QUOTED(whole));
    }
    if (unit == NULL) {
        return error_set(error, "\"%.*s\" is not a unit of time; use " UNITS, QUOTED(word));
    }
    const wide scaled_us = number.digits * (uint64_t)unit->length_us;
    const wide total_us = (wide)period->period_us + scaled_us / number.divisor;
    if (total_us > DURATION_MAX_US || number.digits == UINT64_MAX) {
        return error_set(error, "\"%.*s\" is too long; the most is 100 years", QUOTED(whole));
    }
    if (scaled_us % number.divisor != 0) {
        return error_set(error, "\"%.*s\" is too fine; use whole microseconds", QUOTED(whole));
    }
    period->calendar = total_us == (wide)unit->length_us ? unit->calendar : CALENDAR_NONE;
    period->period_us = (int64_t)total_us;
    *rest = span_trim(*rest);
    return true;
}

static bool not_a_duration(span text, struct error *error) {
    return error_set(error, "\"%.*s\" is not a duration; write one such as 500ms, 30s or 2h",
                     QUOTED(text));
}

static bool not_a_rate(span text, struct error *error) {
    return error_set(error,
                     "\"%.*s\" is not a rate; write COUNT/PERIOD, such as 5/s, 0.5/s, 5/15min or "
                     "10000/day",
                     QUOTED(text));
}

bool duration_parse(span text, int64_t *duration_ns, struct error *error) {
    span rest = span_trim(text);
    struct rate total = {0};
    while (!span_equal(span_trim(text), SPAN("0"))) {
        struct decimal number;
        if (!take_decimal(&rest, &number)) {
            return not_a_duration(text, error);
        }
        if (!take_unit(&rest, number, text, &total, error)) {
            return false;
        }
        if (rest.length == 0) {
            break;
        }
    }
    *duration_ns = total.period_us * MICROSECOND_NS;
    return true;
}

static bool take_separator(span *rest) {
    static const span nouns[] = {SPAN_INIT("requests"), SPAN_INIT("request"), SPAN_INIT("reqs"),
                                 SPAN_INIT("req"), SPAN_INIT("r")};
    size_t i = 0;
    while (i < COUNT_OF(nouns) && !take_word(rest, nouns[i])) {
        i++;
    }
    return take_word(rest, SPAN("/")) || take_word(rest, SPAN("per"));
}

bool rate_parse(span text, struct rate *rate, struct error *error) {
    span rest = span_trim(text);
    struct decimal count;
    if (!take_decimal(&rest, &count) || !take_separator(&rest)) {
        return not_a_rate(text, error);
    }
    if (count.digits > COUNT_MAX) {
        return error_set(error, "\"%.*s\" is outside the exact range; use at most 15 digits",
                         QUOTED(text));
    }
    *rate = (struct rate){.count = (uint64_t)count.digits, .divisor = count.divisor};
    bool first = true;
    do {
        struct decimal number = {1, 1};
        if (!take_decimal(&rest, &number) && !(first && leading(rest, is_letter) > 0)) {
            return not_a_rate(text, error);
        }
        if (!take_unit(&rest, number, text, rate, error)) {
            return false;
        }
        first = false;
    } while (rest.length > 0);
    if (rate->period_us == 0) {
        return error_set(error, "\"%.*s\" has a period of 0; use one such as s or 15min",
                         QUOTED(text));
    }
    return true;
}
