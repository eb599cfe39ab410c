#include "replay/log/stamp.h"

#include "limit/civil.h"
#include "limit/rate.h"
#include "replay/log/scan.h"

/* Nanoseconds since 1970 leave 64 bits in 2262. */
enum { FIRST_YEAR = 1970, LAST_YEAR = 2199 };

struct date {
    int64_t year, month, day;
};

static bool take_month_name(span *rest, int64_t *month) {
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t i = 0; i < 12 && rest->length >= 3; i++) {
        if (bytes_equal_folded(rest->data, names + 3 * i, 3)) {
            *month = (int64_t)i + 1;
            *rest = span_after(*rest, 3);
            return true;
        }
    }
    return false;
}

static bool take_one_of(span *rest, const char *choices) {
    for (; *choices != '\0'; choices++) {
        if (take_char(rest, *choices)) {
            return true;
        }
    }
    return false;
}

static bool take_date(span *rest, struct date *date) {
    if (rest->length > 2 && (rest->data[1] == '/' || rest->data[2] == '/')) {
        return take_digits(rest, 1, 2, &date->day) && take_char(rest, '/') &&
               take_month_name(rest, &date->month) && take_char(rest, '/') &&
               take_digits(rest, 4, 4, &date->year);
    }
    return take_digits(rest, 4, 4, &date->year) && take_one_of(rest, "-/") &&
           take_digits(rest, 2, 2, &date->month) && take_one_of(rest, "-/") &&
           take_digits(rest, 2, 2, &date->day);
}

static bool take_day_number(span *rest, int64_t *day) {
    struct date date;
    if (!take_date(rest, &date) || date.year < FIRST_YEAR || date.year > LAST_YEAR ||
        date.month < 1 || date.month > 12 || date.day < 1) {
        return false;
    }
    *day = civil_month_start(date.year, (int)date.month) + date.day - 1;
    return *day < civil_month_start(date.year, (int)date.month + 1);
}

static bool take_seconds_of_day(span *rest, int64_t *seconds) {
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    const bool read = take_digits(rest, 1, 2, &hour) && take_char(rest, ':') &&
                      take_digits(rest, 2, 2, &minute) && take_char(rest, ':') &&
                      take_digits(rest, 2, 2, &second);
    *seconds = hour * 3600 + minute * 60 + second;
    return read && hour < 24 && minute < 60 && second <= 60;
}

static int64_t take_fraction_us(span *rest) {
    int64_t fraction_us = 0;
    for (int64_t unit_us = SECOND_US / 10; rest->length > 0 && ascii_is_digit(rest->data[0]);
         unit_us /= 10) {
        fraction_us += (rest->data[0] - '0') * unit_us;
        *rest = span_after(*rest, 1);
    }
    return fraction_us;
}

static bool read_zone(span text, int64_t *ahead_s) {
    const bool behind = take_char(&text, '-');
    int64_t hours = 0;
    int64_t minutes = 0;
    if (!behind && !take_char(&text, '+')) {
        return text.length == 0 || span_equal_folded(text, SPAN("Z")) ||
               span_equal_folded(text, SPAN("UTC")) || span_equal_folded(text, SPAN("GMT"));
    }
    const bool has_hours = take_digits(&text, 2, 2, &hours);
    take_char(&text, ':');
    if (!has_hours || (text.length > 0 && !take_digits(&text, 2, 2, &minutes))) {
        return false;
    }
    *ahead_s = (behind ? -1 : 1) * (hours * 3600 + minutes * 60);
    return text.length == 0 && hours < 24 && minutes < 60;
}

bool stamp_parse(span text, struct stamp *stamp) {
    int64_t day = 0;
    int64_t seconds = 0;
    int64_t ahead_s = 0;
    if (!take_day_number(&text, &day) || !take_one_of(&text, ":Tt ") ||
        !take_seconds_of_day(&text, &seconds)) {
        return false;
    }
    stamp->whole_second = !take_one_of(&text, ".,");
    const int64_t fraction_us = stamp->whole_second ? 0 : take_fraction_us(&text);
    skip_blanks(&text);
    stamp->zoned = text.length > 0;
    if (!read_zone(text, &ahead_s)) {
        return false;
    }
    stamp->time_us = (day * DAY_S + seconds - ahead_s) * SECOND_US + fraction_us;
    return stamp->time_us >= 0;
}

bool stamp_parse_epoch(span text, struct stamp *stamp) {
    const int64_t end_us = civil_month_start(LAST_YEAR + 1, 1) * DAY_US;
    for (int power = 6; power >= -3; power -= 3) {
        if (decimal_parse(text, power, &stamp->time_us) && stamp->time_us < end_us) {
            stamp->whole_second = power == 6 && memchr(text.data, '.', text.length) == NULL;
            stamp->zoned = true;
            return true;
        }
    }
    return false;
}

static bool take_exponent(span *rest, int *power) {
    if (!take_one_of(rest, "eE")) {
        return true;
    }
    const bool negative = !take_char(rest, '+') && take_char(rest, '-');
    int64_t exponent = 0;
    const bool read = take_digits(rest, 1, 3, &exponent);
    *power += (int)(negative ? -exponent : exponent);
    return read;
}

bool decimal_parse(span text, int power, int64_t *value) {
    const int64_t most = INT64_MAX / 10 - 1;
    int64_t number = 0;
    size_t digits = 0;
    for (bool fraction = false; text.length > 0; text = span_after(text, 1)) {
        if (text.data[0] == '.' && !fraction) {
            fraction = true;
        } else if (!ascii_is_digit(text.data[0])) {
            break;
        } else if (digits++, number <= most) {
            number = number * 10 + (text.data[0] - '0');
            power -= fraction;
        } else {
            power += !fraction;
        }
    }
    if (digits == 0 || !take_exponent(&text, &power) || text.length > 0) {
        return false;
    }
    for (; power < 0; power++) {
        number /= 10;
    }
    for (; power > 0 && number <= most; power--) {
        number *= 10;
    }
    *value = number;
    return power == 0;
}
