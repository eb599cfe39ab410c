/* The POSIX TZ string that ends a TZif file and covers all time after its last listed change, such
 * as EST5EDT,M3.2.0,M11.1.0 (RFC 9636, section 3.3). */
#pragma once

#include "base/span.h"

/* A change that happens every year. */
struct yearly_change {
    char form; /* 'M': a weekday of a month; 'J': a day from 1, without 29 February; else from 0 */
    int month, week, day;
    int32_t local_time_s;
};

struct zone_rule {
    int32_t standard_offset_s;
    int32_t summer_offset_s;
    bool has_summer;
    struct yearly_change start, end;
};

MUST_USE bool zone_rule_parse(span text, struct zone_rule *rule);

/* The offset at a time, and when it may next change. */
struct zone_stretch {
    int32_t offset_s;
    int64_t until_s;
};

struct zone_stretch zone_rule_at(const struct zone_rule *rule, int64_t unix_s);
