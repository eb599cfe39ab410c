#include "limit/zone_rule.h"

#include "limit/civil.h"

enum { HOUR_S = 3600 };

static bool take_char(span *rest, char c) {
    if (rest->length == 0 || rest->data[0] != c) {
        return false;
    }
    *rest = span_after(*rest, 1);
    return true;
}

static bool take_number(span *rest, int least, int most, int *number) {
    size_t length = 0;
    *number = 0;
    while (length < rest->length && length < 3 && ascii_is_digit(rest->data[length])) {
        *number = *number * 10 + (rest->data[length++] - '0');
    }
    *rest = span_after(*rest, length);
    return length > 0 && *number >= least && *number <= most;
}

static bool take_name(span *rest) {
    if (take_char(rest, '<')) {
        return span_cut(rest, '>').length > 0;
    }
    size_t length = 0;
    while (length < rest->length && ascii_lower(rest->data[length]) >= 'a' &&
           ascii_lower(rest->data[length]) <= 'z') {
        length++;
    }
    *rest = span_after(*rest, length);
    return length >= 3;
}

static bool take_time(span *rest, int most_hours, int32_t *time_s) {
    const bool negative = !take_char(rest, '+') && take_char(rest, '-');
    int hours = 0;
    int minutes = 0;
    int seconds = 0;
    const bool valid = take_number(rest, 0, most_hours, &hours) &&
                       (!take_char(rest, ':') || take_number(rest, 0, 59, &minutes)) &&
                       (!take_char(rest, ':') || take_number(rest, 0, 59, &seconds));
    *time_s = (hours * HOUR_S + minutes * 60 + seconds) * (negative ? -1 : 1);
    return valid;
}

/* POSIX counts offsets westward. */
static bool take_offset(span *rest, int32_t *offset_s) {
    const bool valid = take_time(rest, 24, offset_s);
    *offset_s = -*offset_s;
    return valid;
}

static bool take_change(span *rest, struct yearly_change *change) {
    bool valid = take_char(rest, ',');
    if (take_char(rest, 'M')) {
        change->form = 'M';
        valid = valid && take_number(rest, 1, 12, &change->month) && take_char(rest, '.') &&
                take_number(rest, 1, 5, &change->week) && take_char(rest, '.') &&
                take_number(rest, 0, 6, &change->day);
    } else if (take_char(rest, 'J')) {
        change->form = 'J';
        valid = valid && take_number(rest, 1, 365, &change->day);
    } else {
        valid = valid && take_number(rest, 0, 365, &change->day);
    }
    change->local_time_s = 2 * HOUR_S;
    return valid && (!take_char(rest, '/') || take_time(rest, 167, &change->local_time_s));
}

bool zone_rule_parse(span text, struct zone_rule *rule) {
    *rule = (struct zone_rule){0};
    if (!take_name(&text) || !take_offset(&text, &rule->standard_offset_s)) {
        return false;
    }
    if (text.length == 0) {
        return true;
    }
    rule->has_summer = true;
    rule->summer_offset_s = rule->standard_offset_s + HOUR_S;
    return take_name(&text) &&
           (span_starts_with(text, SPAN(",")) || take_offset(&text, &rule->summer_offset_s)) &&
           take_change(&text, &rule->start) && take_change(&text, &rule->end) && text.length == 0;
}

static int64_t change_day(const struct yearly_change *change, int64_t year) {
    if (change->form == 'M') {
        const int64_t first = civil_month_start(year, change->month);
        const int64_t day = first + civil_days_until(first, change->day) + 7 * (change->week - 1);
        return day < civil_month_start(year, change->month + 1) ? day : day - 7;
    }
    const int64_t day = civil_month_start(year, 1) + change->day;
    return change->form == 'J' ? day - 1 + (change->day >= 60 && civil_is_leap(year)) : day;
}

struct zone_stretch zone_rule_at(const struct zone_rule *rule, int64_t unix_s) {
    struct zone_stretch stretch = {rule->standard_offset_s, INT64_MAX};
    if (!rule->has_summer) {
        return stretch;
    }
    const struct yearly_change *changes[] = {&rule->start, &rule->end};
    const int32_t offsets_s[] = {rule->standard_offset_s, rule->summer_offset_s};
    const int64_t this_year = civil_year(divide_floor(unix_s, DAY_S));
    int64_t latest_s = INT64_MIN;
    /* A change may fall up to a week outside its year. On a tie the later year wins, which is how
     * all-year summer time is written. */
    for (int64_t year = this_year - 2; year <= this_year + 2; year++) {
        for (size_t i = 0; i < 2; i++) {
            const int64_t at_s =
                change_day(changes[i], year) * DAY_S + changes[i]->local_time_s - offsets_s[i];
            if (at_s > unix_s) {
                stretch.until_s = earlier_of(stretch.until_s, at_s);
            } else if (at_s >= latest_s) {
                latest_s = at_s;
                stretch.offset_s = offsets_s[1 - i];
            }
        }
    }
    return stretch;
}
