#include "limit/calendar.h"

#include "limit/civil.h"

enum { MONDAY = 1 };

static int64_t next_first_day(enum calendar_unit unit, int64_t day) {
    if (unit == CALENDAR_DAY) {
        return day + 1;
    }
    if (unit == CALENDAR_WEEK) {
        return day + 1 + civil_days_until(day + 1, MONDAY);
    }
    const int64_t year = civil_year(day);
    int month = 2;
    while (civil_month_start(year, month) <= day) {
        month++;
    }
    return civil_month_start(year, month);
}

/* Clocks may skip a midnight, so this finds the first moment that is at or past it. */
static int64_t next_start_s(enum calendar_unit unit, const struct zone *zone, int64_t time_s) {
    int32_t offset_s = zone_offset_s(zone, time_s);
    const int64_t midnight_s = next_first_day(unit, divide_floor(time_s + offset_s, DAY_S)) * DAY_S;
    for (;;) {
        const int64_t change_s = zone_next_change_s(zone, time_s);
        if (midnight_s - offset_s < change_s) {
            return later_of(midnight_s - offset_s, time_s);
        }
        time_s = change_s;
        offset_s = zone_offset_s(zone, time_s);
    }
}

int64_t calendar_next_edge_us(const struct rule *rule, int64_t wall_us) {
    const struct terms *terms = &rule->terms;
    if (terms->calendar == CALENDAR_NONE) {
        return (divide_floor(wall_us, terms->period_us) + 1) * terms->period_us;
    }
    return next_start_s(terms->calendar, rule->zone, divide_floor(wall_us, SECOND_US)) * SECOND_US;
}
