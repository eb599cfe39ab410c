/* Dates of the Gregorian calendar as days since 1 January 1970. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"
#include "limit/wide.h"

enum { DAY_S = 86400 };

static inline bool civil_is_leap(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* The first day of a month, which runs from 1 to 13: the next year's January. */
static inline int64_t civil_month_start(int64_t year, int month) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    INVARIANT(month >= 1 && month <= 13);
    const int64_t leap_days_to_1970 = 477;
    const int64_t last = month > 2 ? year : year - 1;
    const int64_t leap_days =
        divide_floor(last, 4) - divide_floor(last, 100) + divide_floor(last, 400);
    return (year - 1970) * 365 + leap_days - leap_days_to_1970 + before[month - 1];
}

static inline int64_t civil_year(int64_t day) {
    const int64_t days_in_400_years = 146097;
    int64_t year = 1971 + divide_floor(day * 400, days_in_400_years);
    while (civil_month_start(year, 1) > day) {
        year--;
    }
    return year;
}

/* Days from `day` to the next `weekday` (Sunday is 0), from 0 to 6. */
static inline int64_t civil_days_until(int64_t day, int weekday) {
    const int64_t ahead = weekday - (day + 4);
    return ahead - divide_floor(ahead, 7) * 7;
}
